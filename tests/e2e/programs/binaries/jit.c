/** Runs generated code. Prints its ID and the code's address, and starts on a line of input. */
#include "../spin.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// push rbp; mov rbp, rsp; mov ecx, 0x100000; again: dec ecx; jnz again; pop rbp; ret
static const char code[] = "\x55\x48\x89\xe5\xb9\x00\x00\x10\x00\xff\xc9\x75\xfc\x5d\xc3";

NOINLINE void run_generated(void (*generated)(void))
{
    for (double start = thread_seconds(); thread_seconds() - start < 0.1;)
        generated();
}

int main(void)
{
    void *memory =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(memory, code, sizeof(code));
    printf("%d %lx\n", getpid(), (unsigned long)memory);
    fflush(stdout);
    getchar();
    run_generated((void (*)(void))memory);
    return 0;
}
