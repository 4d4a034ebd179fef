/*
 * Single-steps a child and walks its stack at every instruction: in prologues, epilogues, stubs and
 * signal frames. The truth is a list of the calls that were seen to happen and have yet to return.
 */
#include "loaded_code.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "unwind/walk.h"

enum {
    MAX_DEPTH = 128,
    MAX_INSTRUCTION_SIZE = 15
};

struct open_call {
    uint64_t slot;    // of the return address
    uint64_t address; // as a walk lists it
};

struct stepper {
    pid_t child;
    loaded_code code;
    struct unwind_cache cache;
    struct user_regs_struct regs;
    VEC(struct open_call) calls;
};

static bool find_module(void *context, uint64_t address, struct unwind_module *module)
{
    VEC_EACH (file, &((struct stepper *)context)->code) {
        if (address >= file->module.start && address < file->module.end) {
            *module = file->module;
            return true;
        }
    }
    return false;
}

static bool read_word(void *context, uint64_t address, uint64_t *word)
{
    errno = 0;
    *word = (uint64_t)ptrace(PTRACE_PEEKDATA, ((struct stepper *)context)->child, address, 0);
    return errno == 0;
}

static struct unwind_result walk_by_full_steps(const struct unwind_space *space,
                                               const struct unwind_memory *memory,
                                               const struct unwind_regs *regs, uint64_t *addresses,
                                               size_t capacity)
{
    struct unwind_cursor cursor = {.regs = *regs};
    struct unwind_result result = {0, UNWIND_CONTINUE};
    while (result.stop == UNWIND_CONTINUE && result.depth < capacity) {
        struct unwind_cursor frame = cursor;
        struct unwind_frame_facts facts;
        result.stop = unwind_step_full(space, memory, &cursor, &facts);
        addresses[result.depth++] =
            facts.is_entry ? frame.regs.value[UNWIND_REG_PC] : unwind_cursor_address(&frame);
    }
    return result;
}

static void check_walk(struct stepper *stepper, __typeof__(unwind_walk) *walk)
{
    struct unwind_regs regs;
    unwind_regs_from_ptrace(&regs, &stepper->regs);
    const struct unwind_space space = {find_module, stepper, &stepper->cache};
    const struct unwind_memory memory = {.read = read_word, .context = stepper};
    uint64_t found[MAX_DEPTH];
    struct unwind_result result = walk(&space, &memory, &regs, found, MAX_DEPTH);
    if (result.stop != UNWIND_REACHED_ROOT || result.depth <= stepper->calls.count)
        fail_msg("at 0x%" PRIx64 ": %s", found[0], unwind_stop_describe(result.stop));
    for (size_t i = 1; i <= stepper->calls.count && i < result.depth; i++)
        if (found[i] != stepper->calls.items[stepper->calls.count - i].address)
            fail_msg("at 0x%" PRIx64 ": caller %zu is wrong", found[0], i);
}

/** Runs one instruction, or enters a handler for `signal`. Returns the signal that stopped it. */
static int step(struct stepper *stepper, int signal)
{
    struct user_regs_struct before = stepper->regs;
    int status;
    assert_int_equal(ptrace(PTRACE_SINGLESTEP, stepper->child, 0, signal), 0);
    assert_int_equal(waitpid(stepper->child, &status, 0), stepper->child);
    assert_true(WIFSTOPPED(status));
    ptrace(PTRACE_GETREGS, stepper->child, 0, &stepper->regs);
    uint64_t sp = stepper->regs.rsp;
    uint64_t top;
    read_word(stepper, sp, &top);
    while (stepper->calls.count && VEC_LAST(&stepper->calls).slot < sp)
        stepper->calls.count--;
    if (signal) {
        VEC_PUSH(&stepper->calls, (struct open_call){before.rsp - 1, before.rip});
        VEC_PUSH(&stepper->calls, (struct open_call){sp, top});
    } else if (sp == before.rsp - sizeof(top) && top - before.rip - 1 < MAX_INSTRUCTION_SIZE) {
        VEC_PUSH(&stepper->calls, (struct open_call){sp, top - 1});
    }
    return WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);
}

static void check_every_instruction(void (*work)(void))
{
    CLEANUP(free_p) struct stepper *stepper = xcalloc(1, sizeof(*stepper));
    stepper->child = fork();
    if (stepper->child == 0) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        raise(SIGSTOP);
        work();
        raise(SIGSTOP);
        _exit(0);
    }
    stepper->code = loaded_code_read();
    assert_int_equal(waitpid(stepper->child, NULL, 0), stepper->child);
    assert_int_equal(ptrace(PTRACE_SETOPTIONS, stepper->child, 0, PTRACE_O_EXITKILL), 0);
    size_t steps = 0;
    for (int signal = 0; (signal = step(stepper, signal)) != SIGSTOP; steps++) {
        check_walk(stepper, unwind_walk);
        check_walk(stepper, walk_by_full_steps);
    }
    kill(stepper->child, SIGKILL);
    waitpid(stepper->child, NULL, 0);
    loaded_code_deinit(&stepper->code);
    vec_deinit(&stepper->calls);
    assert_true(steps > 20);
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void use_the_c_library(void)
{
    const char *words[] = {"pear", "fig", "apple"};
    qsort(words, ARRAY_SIZE(words), sizeof(words[0]), compare_texts);
    char text[64];
    snprintf(text, sizeof(text), "%s %d", words[0], getpid());
}

static void do_nothing(int number)
{
    __asm__ volatile("" : : "r"(number));
}

static void take_a_signal(void)
{
    signal(SIGUSR1, do_nothing);
    raise(SIGUSR1);
}

/* A frame address in an unusual register, one behind an expression, and code with no rules. */
__asm__(".text\n"
        "in_another_register:\n"
        "    .cfi_startproc\n"
        "    push %rbx\n"
        "    .cfi_def_cfa_offset 16\n"
        "    .cfi_offset rbx, -16\n"
        "    mov %rsp, %rbx\n"
        "    .cfi_def_cfa_register rbx\n"
        "    and $-64, %rsp\n"
        "    call behind_an_expression\n"
        "    mov %rbx, %rsp\n"
        "    pop %rbx\n"
        "    .cfi_def_cfa rsp, 8\n"
        "    .cfi_restore rbx\n"
        "    ret\n"
        "    .cfi_endproc\n"
        "behind_an_expression:\n"
        "    .cfi_startproc\n"
        "    mov %rsp, %rax\n"
        "    .cfi_def_cfa_register rax\n"
        "    and $-256, %rsp\n"
        "    push %rax\n"
        "    .cfi_escape 0x0f, 5, 0x77, 0, 0x06, 0x23, 8\n" // CFA = *(rsp + 0) + 8
        "    nop\n"
        "    mov (%rsp), %rsp\n"
        "    .cfi_def_cfa rsp, 8\n"
        "    ret\n"
        "    .cfi_endproc\n"
        "without_rules:\n"
        "    push %rbp\n"
        "    mov %rsp, %rbp\n"
        "    call leaf_without_rules\n"
        "    pop %rbp\n"
        "    ret\n"
        "leaf_without_rules:\n"
        "    push $0\n"
        "    push $0\n"
        "    pop %rax\n"
        "    pop %rax\n"
        "    ret\n");

void in_another_register(void);
void without_rules(void);

static void run_assembly(void)
{
    in_another_register();
    without_rules();
    __asm__ volatile(""); // no tail call
}

TEST(walks_the_c_library)
{
    check_every_instruction(use_the_c_library);
}

TEST(walks_through_a_signal_handler)
{
    check_every_instruction(take_a_signal);
}

TEST(walks_hand_written_assembly)
{
    check_every_instruction(run_assembly);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(walks_the_c_library),
        cmocka_unit_test(walks_through_a_signal_handler),
        cmocka_unit_test(walks_hand_written_assembly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
