#include "binary/frame_analysis.h"

#include "base/sorted.h"
#include "binary/elf_symbols.h"

#include <elf.h>

#define WORD 8
#define CALL_ALIGNMENT 16
#define MAX_FRAME_SIZE (1 << 28)
#define MAX_SWEEPS 16 // each carries what is known across one more jump against its direction
#define MAX_ROOT_INSTRUCTIONS 8
#define CLONE_CHILD 3 // follows the system call, a test of its result, and a branch

typedef struct analysed_instruction step;

static const struct frame_state bare_frame = {FRAME_BY_STACK_POINTER, WORD};

static void add_instruction(void *context, const struct instruction *instruction)
{
    VEC_PUSH((analysed_code *)context, (step){.address = instruction->address.value,
                                              .target = instruction->target.value,
                                              .effect = stack_effect_of(instruction),
                                              .size = (uint8_t)instruction->size});
}

void frame_analysis_add(analysed_code *code, const struct elf_file *elf, struct elf_addr start,
                        uint64_t size)
{
    error_destroy(disassemble(elf, start, size, add_instruction, code));
}

static step *step_at(const analysed_code *code, uint64_t address)
{
    size_t count = address ? COUNT_UP_TO(code->items, code->count, address, address) : 0;
    return count && code->items[count - 1].address == address ? &code->items[count - 1] : NULL;
}

static step *following(const analysed_code *code, step *at)
{
    return at < &VEC_LAST(code) && at[1].address == at->address + at->size ? at + 1 : NULL;
}

static step *falls_to(const analysed_code *code, step *at)
{
    enum control_flow flow = at->effect.flow;
    return flow == FLOW_NEXT || flow == FLOW_BRANCH || flow == FLOW_CALL ? following(code, at)
                                                                         : NULL;
}

static step *jumps_to(const analysed_code *code, const step *at)
{
    bool jumps = at->effect.flow == FLOW_JUMP || at->effect.flow == FLOW_BRANCH;
    return jumps ? step_at(code, at->target) : NULL;
}

static bool is_unknown(const step *at)
{
    return at && at->state.kind == FRAME_UNKNOWN;
}

static bool has_size(const step *at)
{
    return at && at->state.kind == FRAME_BY_STACK_POINTER;
}

static bool learn(step *at, struct frame_state state)
{
    bool is_possible =
        state.kind != FRAME_BY_STACK_POINTER ||
        (state.size >= MAX(WORD, state.frame_pointer_slot) && state.size < MAX_FRAME_SIZE);
    if (!is_unknown(at) || state.kind == FRAME_UNKNOWN || !is_possible)
        return false;
    at->state = state;
    return true;
}

static void start_function(step *at)
{
    if (at) {
        at->starts_function = true;
        learn(at, bare_frame);
    }
}

/** Code that begins a process or a thread sets up a stack, and calls. */
static void mark_root(const analysed_code *code, step *first)
{
    step *call = first;
    while (call && call->effect.flow == FLOW_NEXT && call < first + MAX_ROOT_INSTRUCTIONS)
        call = following(code, call);
    for (step *at = first; call && call->effect.flow == FLOW_CALL && at <= call; at++)
        at->state.kind = FRAME_ROOT;
}

/** The child clears the frame pointer, and pops its argument off its new stack. */
static bool is_clone(const analysed_code *code, const step *call)
{
    return &VEC_LAST(code) - call > CLONE_CHILD &&
           call[CLONE_CHILD - 1].effect.flow == FLOW_BRANCH &&
           call[CLONE_CHILD].effect.role == ROLE_CLEARS_FRAME_POINTER &&
           call[CLONE_CHILD + 1].effect.growth == -WORD;
}

static void mark_special_code(const analysed_code *code, const struct elf_file *elf)
{
    // The entry point of a library means nothing.
    step *entry = step_at(code, elf_file_entry(elf).value);
    if (entry && entry->effect.role == ROLE_CLEARS_FRAME_POINTER)
        mark_root(code, entry);
    VEC_EACH (at, code) {
        if (at->effect.role != ROLE_SYSTEM_CALL)
            continue;
        if (at > code->items && at[-1].effect.role == ROLE_ASKS_FOR_SIGRETURN)
            at[-1].state.kind = at->state.kind = FRAME_OF_SIGNAL;
        if (is_clone(code, at))
            mark_root(code, at + CLONE_CHILD);
    }
}

static void start_named_functions(const analysed_code *code, const struct elf_file *elf,
                                  uint32_t table)
{
    struct elf_symbols symbols = elf_symbols_of(elf, table);
    for (size_t index = 0; index < symbols.count; index++) {
        struct elf_symbol symbol = elf_symbols_get(&symbols, index);
        // A .cold part is entered by a jump, with its function's frame in place.
        if (symbol.type == STT_FUNC && !strstr(symbol.name, ".cold"))
            start_function(step_at(code, symbol.address.value));
    }
}

static void mark_certain_frames(const analysed_code *code, const struct elf_file *elf)
{
    start_named_functions(code, elf, SHT_SYMTAB);
    start_named_functions(code, elf, SHT_DYNSYM);
    VEC_EACH (at, code) {
        step *target = jumps_to(code, at);
        if (target)
            target->is_jumped_to = true;
        if (at->effect.flow == FLOW_RETURN)
            learn(at, bare_frame);
        if (at->effect.flow == FLOW_CALL)
            start_function(step_at(code, at->target));
    }
}

static struct frame_state state_before(const step *at, struct frame_state after)
{
    // Calls are made on an aligned stack. If not, this one never returns, and a function follows.
    if (at->effect.growth == GROWTH_UNKNOWN ||
        (at->effect.flow == FLOW_CALL && after.size % CALL_ALIGNMENT))
        return (struct frame_state){0};
    struct frame_state before = after;
    before.size -= at->effect.growth;
    if (at->effect.role == ROLE_POPS_FRAME_POINTER && !after.frame_pointer_slot)
        before.frame_pointer_slot = before.size;
    if (at->effect.role == ROLE_PUSHES_FRAME_POINTER && after.frame_pointer_slot == after.size)
        before.frame_pointer_slot = 0;
    return before;
}

static struct frame_state state_after(const step *at)
{
    struct frame_state state = at->state;
    enum instruction_role role = at->effect.role;
    if (state.kind == FRAME_BY_FRAME_POINTER)
        return role == ROLE_POPS_FRAME_POINTER ? bare_frame : state;
    if (!has_size(at) || at->effect.growth == GROWTH_UNKNOWN)
        return (struct frame_state){0};
    if (role == ROLE_SETS_FRAME_POINTER && state.size == 2 * WORD && state.frame_pointer_slot)
        state.kind = FRAME_BY_FRAME_POINTER;
    if (role == ROLE_POPS_FRAME_POINTER && state.frame_pointer_slot == state.size)
        state.frame_pointer_slot = 0;
    state.size += at->effect.growth;
    if (role == ROLE_PUSHES_FRAME_POINTER && !state.frame_pointer_slot)
        state.frame_pointer_slot = state.size;
    return state;
}

static step *skip_padding(const analysed_code *code, step *at)
{
    while (at && at->effect.role == ROLE_PADDING)
        at = following(code, at);
    return at;
}

/** Where control goes on after `at`. With `is_cautious`, not to what is also reached otherwise. */
static step *goes_on_to(const analysed_code *code, step *at, bool is_cautious)
{
    step *next = falls_to(code, at);
    if (at->effect.flow != FLOW_CALL)
        return next;
    const step *real = skip_padding(code, next);
    // After a call that never returns, anything may follow.
    bool is_doubtful = !real || real->starts_function || (is_cautious && real->is_jumped_to) ||
                       (real != next && !real->is_jumped_to);
    return is_doubtful ? NULL : next;
}

static bool sweep_backward(const analysed_code *code, bool is_cautious)
{
    bool has_learned = false;
    for (size_t index = code->count; index-- > 0;) {
        step *at = &code->items[index];
        if (!is_unknown(at))
            continue;
        const step *next = goes_on_to(code, at, is_cautious);
        next = has_size(next) ? next : jumps_to(code, at);
        if (has_size(next))
            has_learned |= learn(at, state_before(at, next->state));
    }
    return has_learned;
}

static bool sweep_forward(const analysed_code *code, bool is_cautious)
{
    bool has_learned = false;
    VEC_EACH (at, code) {
        struct frame_state after = state_after(at);
        step *next = goes_on_to(code, at, is_cautious);
        if (next && (at->effect.flow != FLOW_CALL || next->effect.growth <= 0))
            has_learned |= learn(next, after);
        has_learned |= learn(jumps_to(code, at), after);
    }
    return has_learned;
}

/** Code that nothing is seen to reach, and that starts by making room, is called by pointer. */
static void start_unreached_functions(const analysed_code *code)
{
    const step *previous = NULL;
    VEC_EACH (at, code) {
        if (at->effect.role == ROLE_PADDING)
            continue;
        bool is_reached =
            at->is_jumped_to ||
            (previous &&
             (previous->effect.flow == FLOW_NEXT || previous->effect.flow == FLOW_BRANCH ||
              (previous->effect.flow == FLOW_CALL && previous + 1 == at)));
        if (!is_reached && (is_unknown(at) ? at->effect.growth > 0 : at->state.size == WORD))
            start_function(at);
        previous = at;
    }
}

static void repeat(bool (*sweep)(const analysed_code *, bool), const analysed_code *code,
                   bool is_cautious)
{
    for (int count = 0; count < MAX_SWEEPS && sweep(code, is_cautious); count++)
        continue;
}

void frame_analysis_run(analysed_code *code, const struct elf_file *elf)
{
    mark_special_code(code, elf);
    mark_certain_frames(code, elf);
    repeat(sweep_backward, code, true);
    start_unreached_functions(code);
    repeat(sweep_forward, code, true);
    repeat(sweep_backward, code, false);
    repeat(sweep_forward, code, false);
}
