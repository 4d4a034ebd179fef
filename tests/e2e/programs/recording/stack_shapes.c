/** Spins below one awkward stack after another, each under a function of its own. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "../spin.h"

#define SECONDS 0.15
#define NO_TAIL_CALL __asm__ volatile("" ::: "memory")

NOINLINE static void at_the_bottom(void)
{
    spin(SECONDS);
}

NOINLINE static void recurse(int depth)
{
    volatile char padding[48];
    padding[0] = 0;
    if (depth > 1)
        recurse(depth - 1);
    else
        at_the_bottom();
    padding[1] = padding[0];
}

NOINLINE static void hold_large_array(void)
{
    char array[100 * 1024];
    memset(array, 1, sizeof(array));
    __asm__ volatile("" : : "r"(array) : "memory");
    at_the_bottom();
    NO_TAIL_CALL;
}

NOINLINE static void on_own_stack(int number)
{
    (void)number;
    spin(SECONDS);
}

NOINLINE static void on_alternate_stack(int number)
{
    (void)number;
    spin(4 * SECONDS);
}

NOINLINE static void get_signal(void (*handler)(int), int flags)
{
    static char room[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof(room)}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    raise(SIGALRM);
    NO_TAIL_CALL;
}

// A prologue and an epilogue, during which the frame pointer skips the caller. Some processors take
// no interrupt in so few quick instructions, so it lingers at each step.
#define LINGER ".rept 8; pause; .endr\n"
void tiny_leaf(void);
__asm__(".pushsection .text\n"
        ".type tiny_leaf, @function\n"
        "tiny_leaf: .cfi_startproc\n" LINGER
        "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16\n" LINGER
        "mov %rsp, %rbp; .cfi_def_cfa_register %rbp\n" LINGER
        "pop %rbp; .cfi_def_cfa %rsp, 8; .cfi_restore %rbp\n" LINGER "ret; .cfi_endproc\n"
        ".size tiny_leaf, . - tiny_leaf\n"
        ".popsection");

NOINLINE static void middle(void)
{
    for (int i = 0; i < 1000; i++)
        tiny_leaf();
    NO_TAIL_CALL;
}

NOINLINE static void outer(void)
{
    for (double start = thread_seconds(); thread_seconds() - start < SECONDS;)
        middle();
}

NOINLINE static _Noreturn void never_return(void)
{
    spin(SECONDS);
    exit(0);
}

NOINLINE static void end_in_a_call(void)
{
    never_return();
}

int main(void)
{
    recurse(2000);
    hold_large_array();
    get_signal(on_own_stack, 0);
    get_signal(on_alternate_stack, SA_ONSTACK);
    outer();
    end_in_a_call();
}
