/* Works on the text, since Capstone's lists of the registers written have holes. */
#include "binary/stack_effect.h"

#include "base/text.h"

#include <stdlib.h>

#define WORD 8
#define MAX_GROWTH (1 << 28)

static bool is_one_of(const char *mnemonic, const char *const *prefixes)
{
    while (*prefixes && !text_starts_with(mnemonic, *prefixes))
        prefixes++;
    return *prefixes;
}

#define IS_ONE_OF(mnemonic, ...) is_one_of(mnemonic, (const char *const[]){__VA_ARGS__, NULL})

/** The number that `text` starts with, if exactly `rest` follows it. */
static int32_t growth_before(const char *text, const char *rest, int sign)
{
    char *end;
    int64_t number = (int64_t)strtoull(text, &end, 0);
    bool fits = number > -MAX_GROWTH && number < MAX_GROWTH;
    return text_equal(end, rest) && fits ? sign * (int32_t)number : GROWTH_UNKNOWN;
}

static int32_t growth_of(const char *mnemonic, const char *operands)
{
    if (IS_ONE_OF(mnemonic, "pushq", "pushfq"))
        return WORD;
    if (IS_ONE_OF(mnemonic, "popq", "popfq") && !text_equal(operands, "%rsp"))
        return -WORD;
    if (IS_ONE_OF(mnemonic, "leave", "enter", "pushw", "popw") ||
        (IS_ONE_OF(mnemonic, "xchg") && text_starts_with(operands, "%rsp")))
        return GROWTH_UNKNOWN;
    bool writes_pointer = text_ends_with(operands, "%rsp") || text_ends_with(operands, "%esp");
    if (!writes_pointer || IS_ONE_OF(mnemonic, "cmpq", "test"))
        return 0;
    if (*operands == '$' && IS_ONE_OF(mnemonic, "subq", "addq"))
        return growth_before(operands + 1, ", %rsp", *mnemonic == 's' ? 1 : -1);
    return IS_ONE_OF(mnemonic, "leaq") ? growth_before(operands, "(%rsp), %rsp", -1)
                                       : GROWTH_UNKNOWN;
}

static enum instruction_role role_of(const char *mnemonic, const char *operands)
{
    static const struct {
        const char *mnemonic;
        const char *operands; // NULL for any
        enum instruction_role role;
    } known[] = {
        {"nop", NULL, ROLE_PADDING},
        {"int3", NULL, ROLE_PADDING},
        {"pushq", "%rbp", ROLE_PUSHES_FRAME_POINTER},
        {"popq", "%rbp", ROLE_POPS_FRAME_POINTER},
        {"leave", NULL, ROLE_POPS_FRAME_POINTER},
        {"movq", "%rsp, %rbp", ROLE_SETS_FRAME_POINTER},
        {"xorl", "%ebp, %ebp", ROLE_CLEARS_FRAME_POINTER},
        {"xorq", "%rbp, %rbp", ROLE_CLEARS_FRAME_POINTER},
        {"syscall", NULL, ROLE_SYSTEM_CALL},
        {"movq", "$0xf, %rax", ROLE_ASKS_FOR_SIGRETURN},
    };
    for (size_t index = 0; index < ARRAY_SIZE(known); index++) {
        if (*mnemonic == *known[index].mnemonic &&
            text_starts_with(mnemonic, known[index].mnemonic) &&
            (!known[index].operands || text_equal(operands, known[index].operands)))
            return known[index].role;
    }
    return ROLE_NONE;
}

static enum control_flow flow_of(const struct instruction *instruction)
{
    if (instruction->is_return)
        return FLOW_RETURN;
    if (instruction->is_call)
        return FLOW_CALL;
    if (instruction->is_jump && instruction->target.value)
        return strstr(instruction->mnemonic, "jmp") ? FLOW_JUMP : FLOW_BRANCH;
    return instruction->is_jump || IS_ONE_OF(instruction->mnemonic, "(bad)", "ud", "hlt", "int3")
               ? FLOW_UNKNOWN
               : FLOW_NEXT;
}

struct stack_effect stack_effect_of(const struct instruction *instruction)
{
    return (struct stack_effect){
        .growth = growth_of(instruction->mnemonic, instruction->operands),
        .flow = (uint8_t)flow_of(instruction),
        .role = (uint8_t)role_of(instruction->mnemonic, instruction->operands),
    };
}
