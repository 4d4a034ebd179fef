/** Usage: frames KIND. Spins in `target`, or in assembly, below one kind of unusual frame. */
#define _GNU_SOURCE
#include "../spin.h"

#include <alloca.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define SECONDS 0.25
#define STAY __asm__ volatile("" ::: "memory")
#define FUNCTION(name, body) \
    __asm__(".text\n.type " #name ", @function\n" #name ":\n" body ".size " #name ", . - " #name)
#define COUNT_DOWN "mov $50000000, %ecx\n1: dec %ecx\njnz 1b\n"

static char side_stack[256 * 1024];
static volatile sig_atomic_t was_handled;

// The return address is in a register.
FUNCTION(in_register,
         ".cfi_startproc\npop %rdx\n.cfi_def_cfa_offset 0\n.cfi_register rip, rdx\n" COUNT_DOWN
         "jmp *%rdx\n.cfi_endproc\n");
// The frame's address is RSP + 8 * R9 + 8.
FUNCTION(by_expression, ".cfi_startproc\nmov $40, %r9d\nsub $320, %rsp\n"
                        ".cfi_escape 0x0f, 7, 0x77, 8, 0x79, 0, 0x38, 0x1e, 0x22\n" COUNT_DOWN
                        "add $320, %rsp\n.cfi_def_cfa rsp, 8\nret\n.cfi_endproc\n");
// The frame's address stays in a scratch register during a call, as in OpenSSL's AES-GCM.
FUNCTION(careful_helper, ".cfi_startproc\n" COUNT_DOWN "ret\n.cfi_endproc\n");
FUNCTION(by_scratch, ".cfi_startproc\nmov %rsp, %rax\n.cfi_def_cfa_register rax\nand $-128, %rsp\n"
                     "call careful_helper\nmov %rax, %rsp\n.cfi_def_cfa_register rsp\nret\n"
                     ".cfi_endproc\n");
// These two have no unwind entry. The second leaves no way to find its caller.
FUNCTION(bare_with_frame, "push %rbp\nmov %rsp, %rbp\nsub $64, %rsp\n" COUNT_DOWN "leave\nret\n");
FUNCTION(bare_and_lost, "mov %rsp, %r8\nmov %rbp, %r9\nmov $1, %ebp\nsub $4096, %rsp\n"
                        "and $-256, %rsp\nmovq $0, (%rsp)\nmovq $0, 8(%rsp)\n" COUNT_DOWN
                        "mov %r8, %rsp\nmov %r9, %rbp\nret\n");
void in_register(void), by_expression(void), by_scratch(void);
void bare_with_frame(void), bare_and_lost(void);

NOINLINE void target(void)
{
    spin(SECONDS);
}

NOINLINE void repeat(void (*function)(void))
{
    for (double start = thread_seconds(); thread_seconds() - start < SECONDS;)
        function();
}

NOINLINE void handler(int signal_number)
{
    target();
    was_handled = signal_number;
}

NOINLINE void interrupted(void)
{
    while (!was_handled)
        continue;
}

NOINLINE void handle_signal(int flags)
{
    sigaltstack(&(stack_t){.ss_sp = side_stack, .ss_size = sizeof(side_stack)}, NULL);
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 20000}, NULL);
    interrupted();
    STAY;
}

NOINLINE void first_raiser(void)
{
    raise(SIGUSR1);
    STAY;
}

NOINLINE void second_raiser(void)
{
    raise(SIGUSR1);
    was_handled = 0;
}

/** The signals interrupt the same instruction, with the same registers. */
NOINLINE void raise_in_turn(void)
{
    sigaltstack(&(stack_t){.ss_sp = side_stack, .ss_size = sizeof(side_stack)}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    signal(SIGUSR2, SIG_IGN);
    raise(SIGUSR2); // lazy binding would leave other values in the registers
    first_raiser();
    second_raiser();
    second_raiser();
    STAY;
}

NOINLINE void realigned(size_t size)
{
    _Alignas(256) char aligned[256];
    char *more = alloca(size);
    __asm__ volatile("" : : "r"(aligned), "r"(more) : "memory");
    target();
    STAY;
}

NOINLINE void spawn(void)
{
    for (int count = 0; count < 20; count++) {
        pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
        if (child == 0)
            _exit(0);
        waitpid(child, NULL, 0);
    }
}

NOINLINE void coroutine(void)
{
    target();
    STAY;
}

NOINLINE void switch_context(void)
{
    ucontext_t own;
    ucontext_t other;
    getcontext(&other);
    other.uc_stack = (stack_t){.ss_sp = side_stack, .ss_size = sizeof(side_stack)};
    other.uc_link = &own;
    makecontext(&other, coroutine, 0);
    swapcontext(&own, &other);
}

ALWAYS_INLINE double read_clocks(double seconds)
{
    double start = thread_seconds();
    while (thread_seconds() - start < seconds) {
        struct timespec now;
        for (int count = 0; count < 5000; count++)
            clock_gettime(CLOCK_MONOTONIC, &now);
    }
    return thread_seconds() - start;
}

NOINLINE double first_clock_reader(void)
{
    return read_clocks(SECONDS / 2);
}

NOINLINE double second_clock_reader(void)
{
    return read_clocks(SECONDS);
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*function)(void);
    } repeated[] = {{"in_register", in_register},     {"by_expression", by_expression},
                    {"by_scratch", by_scratch},       {"bare_with_frame", bare_with_frame},
                    {"bare_and_lost", bare_and_lost}, {"vfork", spawn}};
    const char *kind = words[1];
    for (size_t index = 0; index < sizeof(repeated) / sizeof(*repeated); index++) {
        if (strcmp(kind, repeated[index].name) == 0)
            repeat(repeated[index].function);
    }
    if (strcmp(kind, "signal") == 0 || strcmp(kind, "alternate_stack") == 0)
        handle_signal(*kind == 's' ? 0 : SA_ONSTACK);
    if (strcmp(kind, "raise_in_turn") == 0)
        raise_in_turn();
    if (strcmp(kind, "realigned") == 0)
        realigned((size_t)count * 100);
    if (strcmp(kind, "context") == 0)
        switch_context();
    if (strcmp(kind, "clocks") == 0) {
        double first = first_clock_reader();
        printf("%f\n", first / (first + second_clock_reader()));
    }
    return 0;
}
