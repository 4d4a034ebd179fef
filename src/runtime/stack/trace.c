#include "runtime/stack/trace.h"

#include "runtime/stack/loader.h"
#include "runtime/stack/modules.h"
#include "runtime/stack/own_memory.h"
#include "runtime/system.h"
#include "unwind/walk.h"

enum {
    HANDLER_STACK_BYTES = 64 << 10,
};

/** The stack comes first: it grows away from the frames. */
struct workspace {
    _Alignas(CHANNEL_CACHE_LINE) char stack[HANDLER_STACK_BYTES];
    uint64_t frames[CHANNEL_MAX_FRAMES];
};

struct interruption {
    const ucontext_t *context;
    trace_visitor *visit;
    uint64_t argument;
    struct trace trace;
};

void trace_call_on_stack(void *argument, void (*function)(void *), void *stack_top);

// Defined by the linker: the library's first byte, and the end of its code.
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

static struct {
    _Alignas(CHANNEL_CACHE_LINE) atomic_bool taken;
    struct workspace *workspace; // mapped on first use
} buffers[TRACE_BUFFER_COUNT];

static PER_THREAD size_t last_buffer;

static bool claim_buffer(struct trace *trace)
{
    for (size_t i = 0; i < TRACE_BUFFER_COUNT; i++) {
        size_t buffer = (last_buffer + i) % TRACE_BUFFER_COUNT;
        if (!atomic_exchange_explicit(&buffers[buffer].taken, true, memory_order_acquire)) {
            last_buffer = trace->buffer = buffer;
            return true;
        }
    }
    return false;
}

void trace_release(const struct trace *trace)
{
    atomic_store_explicit(&buffers[trace->buffer].taken, false, memory_order_release);
}

/** Readable memory that is neither a loaded file nor the stack may be JIT code. */
static bool find_generated_code(uint64_t address, struct unwind_module *code)
{
    if (own_memory_stack_top(address) || loader_has_address(address) || !system_can_read(address))
        return false;
    uint64_t page = address & -(uint64_t)PAGE_BYTES;
    *code = (struct unwind_module){.start = page, .end = page + PAGE_BYTES};
    return true;
}

static bool find_code(void *context, uint64_t address, struct unwind_module *code)
{
    const struct module *module = modules_find(address);
    if (!module)
        return find_generated_code(address, code);
    if (!module->is_permanent) {
        struct trace *trace = context;
        trace->modules_hash = hash_mix(trace->modules_hash, module->identity);
    }
    *code = module->code;
    return true;
}

static bool is_own_code(uint64_t address)
{
    return address >= (uint64_t)__ehdr_start && address < (uint64_t)__etext;
}

/** Keeps the first `kept` frames whatever they are. */
static void drop_own_frames(struct trace *trace, size_t kept)
{
    for (size_t i = kept; i < trace->depth; i++) {
        if (!is_own_code(trace->frames[i]))
            trace->frames[kept++] = trace->frames[i];
    }
    trace->depth = kept ? kept : 1;
}

/** NULL without memory. */
static struct workspace *workspace_of(const struct trace *trace)
{
    struct workspace **workspace = &buffers[trace->buffer].workspace;
    if (!*workspace)
        *workspace = system_map(sizeof(**workspace));
    return *workspace;
}

static void walk(const struct unwind_regs *regs, struct trace *trace)
{
    trace->frames = buffers[trace->buffer].workspace->frames;
    trace->modules_hash = 0;
    trace->regs = regs;

    struct own_memory stack;
    own_memory_init(&stack, regs->value[UNWIND_REG_SP]);
    struct unwind_space space = {
        .find_module = find_code, .context = trace, .cache = modules_rule_cache()};
    struct unwind_result result =
        unwind_walk(&space, &stack.memory, regs, trace->frames, CHANNEL_MAX_FRAMES);
    trace->lacked_rules = result.depth_by_rules != 0;
    // A chain that leads nowhere was none: the register held some other pointer.
    bool was_misled =
        trace->lacked_rules && result.stop != UNWIND_REACHED_ROOT && result.stop != UNWIND_TOO_DEEP;
    trace->depth = was_misled ? result.depth_by_rules : result.depth;
    trace->stop = was_misled ? UNWIND_NO_RULE : result.stop;
}

static void walk_and_visit(void *argument)
{
    struct interruption *interruption = argument;
    struct unwind_regs regs;
    unwind_regs_from_gregs(&regs, interruption->context->uc_mcontext.gregs);
    walk(&regs, &interruption->trace);
    drop_own_frames(&interruption->trace, 1); // time spent in a hook is not the program's
    interruption->visit(&interruption->trace, interruption->argument);
}

bool trace_interrupted(const ucontext_t *context, trace_visitor *visit, uint64_t argument)
{
    struct interruption interruption = {context, visit, argument};
    if (!claim_buffer(&interruption.trace))
        return false;
    struct workspace *workspace = workspace_of(&interruption.trace);
    if (workspace)
        trace_call_on_stack(&interruption, walk_and_visit, workspace->stack + HANDLER_STACK_BYTES);
    trace_release(&interruption.trace);
    return workspace != NULL;
}

void trace_claim(struct trace *trace)
{
    while (!claim_buffer(trace))
        system_yield();
}

bool trace_callers(const struct unwind_regs *regs, struct trace *trace)
{
    if (!workspace_of(trace))
        return false;
    walk(regs, trace);
    drop_own_frames(trace, 0);
    return true;
}

struct unwind_regs trace_program_registers(const struct trace *trace)
{
    struct trace scratch = {0};
    struct unwind_space space = {find_code, &scratch, modules_rule_cache()};
    struct unwind_cursor cursor = {.regs = *trace->regs};
    struct unwind_frame_facts facts;
    struct own_memory stack;
    own_memory_init(&stack, cursor.regs.value[UNWIND_REG_SP]);
    while (unwind_cursor_address(&cursor) != trace->frames[0] &&
           is_own_code(unwind_cursor_address(&cursor)) &&
           unwind_step_full(&space, &stack.memory, &cursor, &facts) == UNWIND_CONTINUE)
        continue;
    cursor.regs.value[UNWIND_REG_PC] = unwind_cursor_address(&cursor);
    return cursor.regs;
}

uint64_t trace_hash(const struct trace *trace)
{
    uint64_t hash = trace->modules_hash;
    for (size_t i = 0; i < trace->depth; i++)
        hash = hash_mix(hash, trace->frames[i]);
    return hash;
}

void trace_after_fork(void)
{
    for (size_t i = 0; i < TRACE_BUFFER_COUNT; i++) {
        if (buffers[i].taken)
            buffers[i].taken = false;
    }
}
