#include "inspect/trace/exits.h"

#include "base/hash.h"
#include "base/text.h"
#include "binary/disassemble.h"

// A Go function first compares the stack pointer with this, and starts over if its stack must grow.
#define GO_STACK_GUARD "0x10(%r14)"

enum {
    MAX_GO_CHECK_INSTRUCTIONS = 6
};

struct scan {
    const struct unwind_table *table;
    struct function_code code;
    bool is_go;
    bool follows_stack_check;
    struct map boundaries; // a set
    u64_vec targets;       // of jumps within the function
    struct function_exits *exits;
};

/** Whether the return address is on top of the stack, as far as the unwind rules tell. */
static bool has_no_frame(const struct unwind_table *table, uint64_t address)
{
    struct unwind_rule rule = unwind_table_rule(table, address);
    return rule.kind == UNWIND_RULE_UNCOVERED ||
           (rule.kind == UNWIND_RULE_SP && rule.cfa_offset == sizeof(uint64_t));
}

static bool is_inside(const struct function_code *code, uint64_t address)
{
    return address - code->start < code->size || address - code->cold_start < code->cold_size;
}

static void skip_go_stack_check(struct scan *scan, const struct instruction *instruction)
{
    if (scan->follows_stack_check && instruction->is_jump)
        scan->exits->entry = instruction->address.value + instruction->size;
    scan->follows_stack_check = scan->boundaries.entries.count < MAX_GO_CHECK_INSTRUCTIONS &&
                                strstr(instruction->operands, GO_STACK_GUARD);
}

static void visit(void *context, const struct instruction *instruction)
{
    struct scan *scan = context;
    uint64_t address = instruction->address.value;
    *map_slot(&scan->boundaries, address) = true;
    if (scan->is_go)
        skip_go_stack_check(scan, instruction);
    if (instruction->is_return && has_no_frame(scan->table, address))
        VEC_PUSH(&scan->exits->returns, address);
    else if (instruction->is_return || text_equal(instruction->mnemonic, "(bad)"))
        scan->exits->has_other_exits = true;
    else if (instruction->is_jump && is_inside(&scan->code, instruction->target.value))
        VEC_PUSH(&scan->targets, instruction->target.value);
    else if (instruction->is_jump) // with a frame, it leads into a table or a cold part, and back
        scan->exits->has_other_exits |= has_no_frame(scan->table, address);
}

static void scan_range(const struct elf_file *elf, uint64_t start, uint64_t size, struct scan *scan)
{
    CLEANUP(error_destroy_p)
    struct error *err = disassemble(elf, (struct elf_addr){start}, size, visit, scan);
    scan->exits->has_other_exits |= err != NULL;
}

void function_exits_find(const struct elf_file *elf, const struct unwind_table *table,
                         struct function_code code, struct function_exits *exits)
{
    struct scan scan = {table, code, elf_file_is_go(elf), .exits = exits};
    exits->entry = code.start;
    exits->has_return_address =
        has_no_frame(table, code.start) && code.start != elf_file_entry(elf).value;
    scan_range(elf, code.start, code.size, &scan);
    if (code.cold_size)
        scan_range(elf, code.cold_start, code.cold_size, &scan);
    VEC_EACH (target, &scan.targets) {
        exits->loops_to_entry |= *target == exits->entry;
        // A jump into the middle of an instruction shows that the code was misread.
        exits->has_other_exits |= !map_find(&scan.boundaries, *target);
    }
    map_deinit(&scan.boundaries);
    vec_deinit(&scan.targets);
}
