#include "runtime/calls/hooks.h"

#include "runtime/calls/arcs.h"
#include "runtime/next.h"
#include "runtime/startup.h"

#include <sys/gmon.h>

enum {
    MAX_OPEN_CALLS = 1 << 15
};

typedef void instrument_fn(void *function, void *return_address);
EXPORT instrument_fn __cyg_profile_func_enter;
EXPORT instrument_fn __cyg_profile_func_exit;

/** A function that -finstrument-functions has entered and not left. */
struct open_call {
    uint64_t function;
    uint64_t return_address;
    uint64_t hook_site; // where the hook was called from
    uint64_t frame;     // the hook's own
};

void *next_mcount;
void *next_fentry;
static instrument_fn *next_enter;
static instrument_fn *next_exit;
static bool counts_calls;
static PER_THREAD size_t open_call_count;

static void do_nothing(void)
{
}

static void *find_next(const char *name)
{
    void *found = lookup_quietly(RTLD_NEXT, name);
    return found ? found : (void *)do_nothing;
}

void call_hooks_start(bool is_counting)
{
    counts_calls = is_counting;
    if (is_counting) {
        arcs_start();
        return;
    }
    next_mcount = find_next("mcount");
    next_fentry = find_next("__fentry__");
    next_enter = find_next("__cyg_profile_func_enter");
    next_exit = find_next("__cyg_profile_func_exit");
}

static bool is_counting(void)
{
    return LIKELY(counts_calls) || (runtime_start() && counts_calls);
}

void call_hooks_count(uint64_t caller, uint64_t callee)
{
    if (is_counting())
        arcs_count(caller, callee);
}

static struct open_call *open_calls(void)
{
    return arcs_thread_memory(MAX_OPEN_CALLS * sizeof(struct open_call));
}

/** Whether a longjmp() or an exception has left `earlier`, seeing that `call` begins now. */
static bool was_abandoned(const struct open_call *earlier, const struct open_call *call)
{
    return earlier->frame < call->frame ||
           (earlier->frame == call->frame && earlier->hook_site == call->hook_site);
}

/**
 * An inlined function reports the return address of its host, which would make the host's caller
 * its own. The stack of open calls shows that: the host has the same return address.
 */
static uint64_t push_call(struct open_call *calls, const struct open_call *call)
{
    size_t depth = open_call_count;
    while (depth > 0 && depth <= MAX_OPEN_CALLS && was_abandoned(&calls[depth - 1], call))
        depth--;
    open_call_count = depth + 1;
    atomic_signal_fence(memory_order_seq_cst);
    if (depth >= MAX_OPEN_CALLS)
        return call->return_address - 1;
    calls[depth] = *call;
    bool is_inlined = depth > 0 && calls[depth - 1].return_address == call->return_address;
    return is_inlined ? calls[depth - 1].function : call->return_address - 1;
}

void __cyg_profile_func_enter(void *function, void *return_address)
{
    if (!is_counting()) {
        if (next_enter)
            next_enter(function, return_address);
        return;
    }
    struct open_call call = {(uint64_t)function, (uint64_t)return_address,
                             (uint64_t)__builtin_return_address(0),
                             (uint64_t)__builtin_dwarf_cfa()};
    struct open_call *calls = open_calls();
    arcs_count(calls ? push_call(calls, &call) : call.return_address - 1, call.function);
}

void __cyg_profile_func_exit(void *function, void *return_address)
{
    if (!counts_calls) {
        if (next_exit)
            next_exit(function, return_address);
        return;
    }
    const struct open_call *calls = open_calls();
    size_t depth = calls ? open_call_count : 0;
    while (depth > 0 && depth <= MAX_OPEN_CALLS && calls[depth - 1].function != (uint64_t)function)
        depth--;
    open_call_count = depth ? depth - 1 : 0;
}

/** libc's would start a SIGPROF timer, and at exit replace gmon.out with one that has no calls. */
EXPORT void __monstartup(unsigned long low, unsigned long high)
{
    if (!is_counting())
        NEXT(__monstartup)(low, high);
}

EXPORT void _mcleanup(void)
{
    if (!counts_calls)
        NEXT(_mcleanup)();
}

EXPORT int dlclose(void *library)
{
    int result = NEXT(dlclose)(library);
    if (counts_calls)
        arcs_forget_unloaded();
    return result;
}
