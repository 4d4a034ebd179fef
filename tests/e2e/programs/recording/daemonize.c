/** Detaches as a daemon does, and then runs its arguments, or else works in a function of its own.
 */
#include <unistd.h>

#include "../spin.h"

NOINLINE static void daemon_work(void)
{
    spin(0.3);
}

int main(int argc, char **argv)
{
    if (fork() != 0 || setsid() < 0 || fork() != 0 || chdir("/") != 0)
        return 0;
    for (int fd = 0; fd < 2048; fd++)
        close(fd);
    if (argc > 1)
        execvp(argv[1], argv + 1);
    daemon_work();
    return 0;
}
