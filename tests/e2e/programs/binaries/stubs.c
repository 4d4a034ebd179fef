/** Spends its time in one PLT stub, by pointing the stub's slot at the stub. */
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

int library_idle(int number);
int library_other(int number);

// A function whose address is also taken has its stub in .plt.got.
int (*volatile taken)(int);

static void finish(int signal_number)
{
    (void)signal_number;
    _exit(0);
}

static void make_endless(const uint8_t *stub)
{
    const uint8_t *jump = stub;
    while (jump[0] != 0xff || jump[1] != 0x25)
        jump++;
    int32_t distance;
    memcpy(&distance, jump + 2, sizeof(distance));
    uintptr_t slot = (uintptr_t)(jump + 6 + distance);
    mprotect((void *)(slot & ~(uintptr_t)4095), 4096, PROT_READ | PROT_WRITE);
    *(const uint8_t *volatile *)slot = stub;
}

__attribute__((noinline)) int caller(int number)
{
    return (number > 1 ? library_other(number) : library_idle(number)) + 1;
}

int main(int count, char **words)
{
    (void)words;
    const uint8_t *stub;
    taken = library_other;
    if (count > 1)
        __asm__("lea library_other@PLT(%%rip), %0" : "=r"(stub));
    else
        __asm__("lea library_idle@PLT(%%rip), %0" : "=r"(stub));
    make_endless(stub);
    signal(SIGVTALRM, finish);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 100000}, NULL);
    return caller(count) > 0;
}
