#include "runtime/stack/trace.h"

#include "runtime/stack/loader.h"
#include "runtime/stack/modules.h"
#include "runtime/stack/own_memory.h"
#include "runtime/system.h"
#include "unwind/walk.h"

enum {
    BUFFER_BYTES = CHANNEL_MAX_FRAMES * sizeof(uint64_t),
};

// Defined by the linker: the library's first byte, and the end of its code.
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

static struct {
    _Alignas(CHANNEL_CACHE_LINE) atomic_bool taken;
    uint64_t *frames; // mapped on first use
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
    struct loaded_object object;
    uint64_t above_this_frame = address - (uint64_t)&object;
    if (above_this_frame < BUFFER_BYTES || loader_find(address, &object) ||
        !system_can_read(address))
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

static bool walk(const struct unwind_regs *regs, struct trace *trace)
{
    uint64_t **frames = &buffers[trace->buffer].frames;
    if (!*frames)
        *frames = system_map(BUFFER_BYTES);
    if (!*frames)
        return false;
    trace->frames = *frames;
    trace->modules_hash = 0;

    struct own_memory stack;
    own_memory_init(&stack, regs->value[UNWIND_REG_SP]);
    struct unwind_space space = {.find_module = find_code, .context = trace, .cache = modules_rule_cache()};
    struct unwind_result result =
        unwind_walk(&space, &stack.memory, regs, trace->frames, CHANNEL_MAX_FRAMES);
    trace->depth = result.depth;
    trace->stop = result.stop;
    return true;
}

bool trace_interrupted(const ucontext_t *context, struct trace *trace)
{
    struct unwind_regs regs;
    unwind_regs_from_gregs(&regs, context->uc_mcontext.gregs);
    if (!claim_buffer(trace))
        return false;
    if (!walk(&regs, trace)) {
        trace_release(trace);
        return false;
    }
    drop_own_frames(trace, 1); // time spent in a hook is not the program's
    return true;
}

void trace_claim(struct trace *trace)
{
    while (!claim_buffer(trace))
        system_yield();
}

bool trace_callers(const struct unwind_regs *regs, struct trace *trace)
{
    if (!walk(regs, trace))
        return false;
    drop_own_frames(trace, 0);
    return true;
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
