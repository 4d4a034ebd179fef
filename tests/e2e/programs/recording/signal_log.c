/** Prints "ready", and then the number of each signal that it gets, until its input ends. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "../spin.h"

static void log_signal(int number)
{
    char line[] = {(char)('0' + number / 10), (char)('0' + number % 10), '\n'};
    (void)!write(STDOUT_FILENO, line, sizeof(line));
}

int main(void)
{
    const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGTERM};
    for (size_t i = 0; i < sizeof(numbers) / sizeof(numbers[0]); i++) {
        struct sigaction action = {.sa_handler = log_signal, .sa_flags = SA_RESTART};
        sigfillset(&action.sa_mask);
        sigaction(numbers[i], &action, NULL);
    }
    spin(0.05);
    dprintf(STDOUT_FILENO, "ready\n");
    for (char byte; read(STDIN_FILENO, &byte, 1) == 1;)
        continue;
    return 7;
}
