#include "unwind/guess_x86_64.h"

#include "unwind/region.h"
#include "unwind/step_x86_64.h"

enum {
    OPCODE_CALL_DIRECT = 0xe8,
    OPCODE_GROUP_5 = 0xff, /* an indirect call when its ModRM byte's reg field is 2 */
    MODRM_REG_MASK = 0x38,
    MODRM_REG_CALL = 0x10,
    DIRECT_CALL_SIZE = 5,
    MIN_CALL_SIZE = 2,
    MAX_CALL_SIZE = 7,
    SYSCALL_SIZE = 2,
    /* How far a leaf's return address is sought, and how far before the PC the call may lead. */
    MAX_SCANNED_WORDS = 32,
    MAX_FUNCTION_SIZE = 4096,
    /* _start clears the frame pointer and makes its one call within this many bytes. */
    MAX_START_SIZE = 48,
    MAX_INIT_SIZE = 24,
    MAX_PROLOGUE_SIZE = 64,
    MAX_DYNAMIC_FRAME_SIZE = 1 << 16,
    STACK_ALIGNMENT = 16,
};

static const uint8_t SYSCALL[SYSCALL_SIZE] = {0x0f, 0x05};
/* mov $SYS_rt_sigreturn, %rax; syscall */
static const uint8_t SIGRETURN[] = {0x48, 0xc7, 0xc0, 0x0f, 0x00, 0x00, 0x00, 0x0f, 0x05};
/* syscall; test %rax, %rax: where glibc's clone() ends its entry, as two stacks return there */
static const uint8_t CLONE_RETURN[] = {0x0f, 0x05, 0x48, 0x85, 0xc0};

/* sub $8, %rsp: the whole prologue of _init and _fini */
static const uint8_t INIT_PROLOGUE[] = {0x48, 0x83, 0xec, 0x08};

enum call_kind {
    NOT_A_CALL,
    CALL_UNCHECKED,
    CALL_INDIRECT,
    CALL_DIRECT
};

struct guess {
    const struct unwind_space *space;
    const struct unwind_memory *memory;
    const struct unwind_module *module;
    const struct unwind_regs *regs;
};

static const uint8_t *code_at(const struct unwind_module *module, uint64_t address, size_t size)
{
    if (!module->table)
        return NULL;
    const struct unwind_bytes *code = &module->table->sections.code;
    uint64_t offset = address - module->bias - code->address;
    return offset < code->size && size <= code->size - offset ? code->data + offset : NULL;
}

static bool code_is(const struct unwind_module *module, uint64_t address, const uint8_t *expected,
                    size_t size)
{
    const uint8_t *code = code_at(module, address, size);
    return code && memcmp(code, expected, size) == 0;
}

/* The length of a group 5 instruction without prefixes (Intel SDM, volume 2, table 2-2). */
static size_t indirect_call_size(uint8_t modrm)
{
    static const uint8_t displacement_sizes[] = {0, 1, 4, 0};
    enum {
        MOD_REGISTER = 3,
        RM_SIB = 4,
        RM_RIP_RELATIVE = 5
    };
    unsigned mod = modrm >> 6;
    unsigned rm = modrm & 7;
    if (mod == 0 && rm == RM_RIP_RELATIVE)
        return MIN_CALL_SIZE + sizeof(int32_t);
    size_t sib_size = mod != MOD_REGISTER && rm == RM_SIB;
    return MIN_CALL_SIZE + sib_size + displacement_sizes[mod];
}

/* Tells whether the instruction that ends at `address` is a call, and where a direct one leads. */
static enum call_kind call_before(const struct unwind_space *space, uint64_t address,
                                  uint64_t *target)
{
    struct unwind_module module;
    if (!space->find_module(space->context, address - 1, &module))
        return NOT_A_CALL;
    const uint8_t *code = code_at(&module, address - MAX_CALL_SIZE, MAX_CALL_SIZE);
    if (!code)
        return CALL_UNCHECKED;
    const uint8_t *end = code + MAX_CALL_SIZE;
    if (end[-DIRECT_CALL_SIZE] == OPCODE_CALL_DIRECT) {
        int32_t distance;
        memcpy(&distance, end - sizeof(distance), sizeof(distance));
        *target = address + (uint64_t)distance;
        return CALL_DIRECT;
    }
    for (size_t size = MIN_CALL_SIZE; size <= MAX_CALL_SIZE; size++) {
        const uint8_t *call = end - size;
        if (call[0] == OPCODE_GROUP_5 && (call[1] & MODRM_REG_MASK) == MODRM_REG_CALL &&
            indirect_call_size(call[1]) == size)
            return CALL_INDIRECT;
    }
    return code_is(&module, address, SIGRETURN, sizeof(SIGRETURN)) ? CALL_INDIRECT : NOT_A_CALL;
}

static enum call_kind call_in_slot(const struct guess *guess, uint64_t slot, uint64_t *target)
{
    uint64_t word;
    if (!unwind_memory_read(guess->memory, slot, &word))
        return NOT_A_CALL;
    return call_before(guess->space, word, target);
}

static struct unwind_rule rule_of(enum unwind_rule_kind kind)
{
    return (struct unwind_rule){.kind = (uint16_t)kind};
}

/* The rule for a frame whose return address lies `depth` bytes up the stack. */
static struct unwind_rule rule_for_slot(const struct guess *guess, uint64_t depth)
{
    const uint64_t *value = guess->regs->value;
    if (depth > 0 && value[UNWIND_REG_SP] + depth == value[UNWIND_REG_FP] + UNWIND_WORD)
        return rule_of(UNWIND_RULE_FRAME_POINTER);
    return (struct unwind_rule){.kind = UNWIND_RULE_SP, .cfa_offset = (int32_t)depth + UNWIND_WORD};
}

/*
 * An interrupted function may have no frame yet, and then the frame pointer would skip its caller.
 * Look for the return address of a call to the code that runs; failing that, for any on top.
 */
static struct unwind_rule scan_for_caller(const struct guess *guess)
{
    uint64_t pc = guess->regs->value[UNWIND_REG_PC];
    uint64_t sp = guess->regs->value[UNWIND_REG_SP];
    uint64_t bias = guess->module->bias;
    struct unwind_region gap;
    unwind_region_find(guess->module->table, pc - bias, &gap);

    bool top_is_call = false;
    for (uint64_t word = 0; word < MAX_SCANNED_WORDS; word++) {
        uint64_t slot = sp + word * UNWIND_WORD;
        uint64_t target = 0;
        enum call_kind call = call_in_slot(guess, slot, &target);
        if (call == CALL_DIRECT && pc - target <= MAX_FUNCTION_SIZE && target - bias >= gap.start &&
            !top_is_call)
            return rule_for_slot(guess, slot - sp);
        top_is_call |= word == 0 && call >= CALL_INDIRECT;
        if (top_is_call || slot == guess->regs->value[UNWIND_REG_FP] + UNWIND_WORD)
            break;
    }
    return top_is_call ? rule_for_slot(guess, 0) : rule_of(UNWIND_RULE_UNCOVERED);
}

/* The bottom of a coroutine's stack returns to the first byte of a function that nothing called. */
static bool is_planted_return(const struct guess *guess, uint64_t pc)
{
    uint64_t address = pc - guess->module->bias;
    uint64_t start;
    uint64_t end;
    return unwind_table_function(guess->module->table, address, &start, &end) && start == address &&
           call_before(guess->space, pc, &end) == NOT_A_CALL;
}

static bool is_new_thread(const struct guess *guess, uint64_t pc)
{
    enum {
        BRANCHES_SIZE = 8
    }; /* the test and the two jumps that follow it */
    if (!unwind_regs_has(guess->regs, UNWIND_RAX) || guess->regs->value[UNWIND_RAX] != 0)
        return false;
    for (uint64_t past = 0; past < BRANCHES_SIZE; past++) {
        if (code_is(guess->module, pc - past - SYSCALL_SIZE, CLONE_RETURN, sizeof(CLONE_RETURN)))
            return true;
    }
    return false;
}

/* These two take the first page fault of many a file, and are called through a pointer. */
static bool is_init_or_fini(const struct guess *guess, uint64_t pc)
{
    uint64_t target;
    for (uint64_t past = sizeof(INIT_PROLOGUE); past < MAX_INIT_SIZE; past++) {
        if (code_is(guess->module, pc - past, INIT_PROLOGUE, sizeof(INIT_PROLOGUE)))
            return call_in_slot(guess, guess->regs->value[UNWIND_REG_SP] + UNWIND_WORD, &target) ==
                   CALL_INDIRECT;
    }
    return false;
}

static bool is_start_code(const struct guess *guess, uint64_t pc)
{
    uint64_t entry = guess->module->table->sections.entry;
    return entry != 0 && pc - guess->module->bias - entry <= MAX_START_SIZE &&
           guess->regs->value[UNWIND_REG_FP] == 0;
}

static struct unwind_rule follow_frame_pointer(const struct guess *guess)
{
    uint64_t fp = guess->regs->value[UNWIND_REG_FP];
    uint64_t pc;
    uint64_t target;
    if (!unwind_regs_has(guess->regs, UNWIND_REG_FP) ||
        (unwind_memory_read(guess->memory, fp + UNWIND_WORD, &pc) &&
         call_before(guess->space, pc, &target) == NOT_A_CALL))
        return rule_of(UNWIND_RULE_UNCOVERED);
    return rule_of(UNWIND_RULE_FRAME_POINTER);
}

/* What the first `sub $N, %rsp` of a function takes off the stack; 0 if there is none. */
static uint64_t locals_size(const struct guess *guess, uint64_t start)
{
    static const uint8_t sub_byte[] = {0x48, 0x83, 0xec}, sub_word[] = {0x48, 0x81, 0xec};
    static const uint8_t add_minus_128[] = {0x48, 0x83, 0xc4, 0x80};
    uint64_t end = guess->regs->value[UNWIND_REG_PC];
    for (uint64_t at = start; at < end && at < start + MAX_PROLOGUE_SIZE; at++) {
        uint32_t size = 0;
        const uint8_t *operand = code_at(guess->module, at + sizeof(sub_byte), sizeof(size));
        if (operand)
            memcpy(&size, operand, sizeof(size));
        if (code_is(guess->module, at, sub_word, sizeof(sub_word)))
            return size;
        if (code_is(guess->module, at, sub_byte, sizeof(sub_byte)) ||
            code_is(guess->module, at, add_minus_128, sizeof(add_minus_128)))
            return (uint8_t)size;
    }
    return 0;
}

bool unwind_guess_frame_pointer(const struct unwind_space *space,
                                const struct unwind_memory *memory,
                                const struct unwind_module *module, const struct unwind_regs *regs,
                                uint64_t start, uint64_t saved_size, uint64_t *fp)
{
    struct guess guess = {space, memory, module, regs};
    /* Anywhere but at a call, the frame may be half built or half gone. */
    uint64_t pc = regs->value[UNWIND_REG_PC];
    uint64_t callee;
    if (!code_is(module, pc - SYSCALL_SIZE, SYSCALL, SYSCALL_SIZE) &&
        call_before(space, pc, &callee) == NOT_A_CALL)
        return false;
    uint64_t cfa = regs->value[UNWIND_REG_SP] + saved_size + locals_size(&guess, start);
    cfa += -cfa % STACK_ALIGNMENT;
    /* Where the prologue says, any call will do. Past it (alloca), only one to this function. */
    for (uint64_t extra = 0; extra <= MAX_DYNAMIC_FRAME_SIZE; extra += STACK_ALIGNMENT) {
        uint64_t target = 0;
        enum call_kind call = call_in_slot(&guess, cfa + extra - UNWIND_WORD, &target);
        if (target == start || (extra == 0 && call >= CALL_INDIRECT)) {
            *fp = cfa + extra - UNWIND_WORD - UNWIND_WORD;
            return true;
        }
    }
    return false;
}

static bool find_given_module(void *given, uint64_t address, struct unwind_module *module)
{
    (void)address;
    *module = *(const struct unwind_module *)given;
    return true;
}

bool unwind_guess_is_chained_call(struct unwind_module module, uint64_t address)
{
    const struct unwind_space space = {find_given_module, &module};
    uint64_t target;
    return module.table &&
           unwind_table_rule(module.table, address - module.bias).kind == UNWIND_RULE_UNCOVERED &&
           !code_is(&module, address + 1, SIGRETURN, sizeof(SIGRETURN)) &&
           call_before(&space, address + 1, &target) >= CALL_INDIRECT;
}

struct unwind_rule unwind_guess(const struct unwind_space *space,
                                const struct unwind_memory *memory,
                                const struct unwind_module *module,
                                const struct unwind_cursor *cursor, bool *is_entry)
{
    struct guess guess = {space, memory, module, &cursor->regs};
    uint64_t pc = cursor->regs.value[UNWIND_REG_PC];
    if (!module->table)
        return follow_frame_pointer(&guess);
    if (code_is(module, pc, SIGRETURN, sizeof(SIGRETURN))) {
        *is_entry = true;
        return rule_of(UNWIND_RULE_SIGNAL);
    }
    if (cursor->is_return) {
        *is_entry = is_planted_return(&guess, pc);
        if (*is_entry || is_start_code(&guess, pc))
            return rule_of(UNWIND_RULE_ROOT);
        return follow_frame_pointer(&guess);
    }
    if (is_new_thread(&guess, pc))
        return rule_of(UNWIND_RULE_ROOT);
    /* During the system call, the program counter is past the end of the trampoline's entry. */
    if (code_is(module, pc - sizeof(SIGRETURN), SIGRETURN, sizeof(SIGRETURN)))
        return rule_of(UNWIND_RULE_SIGNAL);
    struct unwind_rule rule = scan_for_caller(&guess);
    if (rule.kind == UNWIND_RULE_UNCOVERED && is_init_or_fini(&guess, pc))
        return rule_for_slot(&guess, UNWIND_WORD);
    return rule.kind != UNWIND_RULE_UNCOVERED ? rule : follow_frame_pointer(&guess);
}
