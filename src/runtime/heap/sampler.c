#include "runtime/heap/sampler.h"

#include "runtime/heap/allocator.h"
#include "runtime/stack/copy.h"
#include "runtime/stack/memo.h"
#include "runtime/stack/registers_x86_64.h"
#include "runtime/stack/trace.h"
#include "runtime/startup.h"
#include "runtime/writer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SENT_STACK_SLOTS = 1 << 16
};

PER_THREAD uint64_t heap_countdown;
static PER_THREAD bool has_countdown;
static PER_THREAD unsigned suspensions;

static bool is_started;
static atomic_bool hooks_are_called;
static uint64_t mean_interval;

/** Keys of stacks that the recorder has. Forgetting one only costs sending it again. */
static _Atomic uint64_t sent_stacks[SENT_STACK_SLOTS];

void heap_start(uint64_t interval_bytes)
{
    mean_interval = interval_bytes;
    sampled_set_start(interval_bytes == 0);
    is_started = true;
}

void heap_check_hooks(void)
{
    if (!is_started)
        return;
    // A thread's first allocation always comes to heap_begin(), if it comes to the hooks at all.
    const char *volatile nothing = "";
    char *volatile probe = strdup(nothing);
    free(probe);
    if (!hooks_are_called)
        writer_send_mark(CHANNEL_OWN_ALLOCATOR);
}

void heap_after_fork(void)
{
    if (!is_started)
        return;
    // The child answers only for what it allocates itself, and draws its own sampling points.
    sampled_set_after_fork();
    memo_after_fork();
    heap_countdown = 0;
    has_countdown = false;
}

void heap_suspend(void)
{
    suspensions++;
}

void heap_resume(void)
{
    suspensions--;
}

/** -ln(u) for a uniform u in (0, 1], to nine digits. The library does not link libm. */
static double draw_exponential(void)
{
    enum {
        SERIES_TERMS = 10
    };
    uint64_t bits = system_random() | 1;
    int halvings = __builtin_clzll(bits);
    double mantissa = (double)(bits << halvings) * 0x1p-64; // in [0.5, 1]

    // ln(x) = 2 artanh((x - 1) / (x + 1))
    double ratio = (1 - mantissa) / (1 + mantissa);
    double sum = 0;
    for (int term = SERIES_TERMS - 1; term >= 0; term--)
        sum = sum * ratio * ratio + 1.0 / (2 * term + 1);
    return halvings * M_LN2 + 2 * ratio * sum;
}

static void draw_countdown(void)
{
    heap_countdown = mean_interval ? (uint64_t)(draw_exponential() * (double)mean_interval) : 0;
    has_countdown = true;
}

bool heap_begin(size_t size)
{
    allocator_resolve();
    if (!hooks_are_called)
        hooks_are_called = true;
    if (suspensions || !runtime_start())
        return false;
    if (!is_started || !writer_is_connected()) {
        heap_countdown = UINT64_MAX;
        return false;
    }
    if (!has_countdown) {
        draw_countdown();
        if (heap_skips(size))
            return false;
    }
    heap_suspend();
    return true;
}

/** `trace` is NULL if the recorder has the stack already. */
static bool send_allocation(void *block, size_t size, uint64_t key, const struct trace *trace)
{
    size_t frames_size = trace ? trace->depth * sizeof(*trace->frames) : 0;
    struct channel_allocation *record =
        writer_reserve(sizeof(*record) + frames_size, CHANNEL_LOST_HEAP_EVENTS);
    if (!record)
        return false;
    record->address = (uint64_t)block;
    record->size = size;
    record->stack_key = key;
    if (trace)
        memcpy(record->frames, trace->frames, frames_size);
    channel_commit(&record->record, CHANNEL_ALLOCATION);
    return true;
}

/** Never 0, as no walk ends with that `stop`. */
static uint64_t key_of(uint64_t hash, uint64_t stop)
{
    return (hash_mix(hash, writer_identity()) & ~(uint64_t)CHANNEL_STOP_MASK) | stop;
}

static void walk_and_send(void *block, size_t size, const struct memo_origin *origin,
                          struct trace *trace)
{
    if (!trace_callers(origin->regs, trace)) {
        writer_count_loss(CHANNEL_LOST_HEAP_EVENTS);
        return;
    }
    uint64_t copy_hash = copy_stack_if_unsure(trace);
    if (copy_hash) {
        send_allocation(block, size, key_of(copy_hash, CHANNEL_STOP_COPIED), trace);
        return;
    }
    uint64_t key = key_of(trace_hash(trace), trace->stop);
    _Atomic uint64_t *sent = &sent_stacks[(key >> 32) % SENT_STACK_SLOTS];
    if (*sent == key) {
        send_allocation(block, size, key, NULL);
        memo_remember(origin, key);
    } else if (send_allocation(block, size, key, trace)) {
        *sent = key;
    }
}

void *heap_end(void *block, size_t size, const void *call_site)
{
    if (block && sampled_set_add(block)) {
        struct trace trace;
        struct unwind_regs regs;
        trace_claim(&trace);
        registers_take(&regs);
        const struct memo_origin origin = {trace.buffer, &regs, (uint64_t)call_site};
        uint64_t key = memo_recall(&origin);
        if (key)
            send_allocation(block, size, key, NULL);
        else
            walk_and_send(block, size, &origin, &trace);
        trace_release(&trace);
    } else if (block) {
        writer_count_loss(CHANNEL_LOST_HEAP_EVENTS);
    }
    draw_countdown();
    heap_resume();
    return block;
}

struct channel_free *heap_begin_free(void *block)
{
    if (!block || suspensions || !writer_is_connected())
        return NULL;
    heap_suspend();
    struct channel_free *record = sampled_set_remove(block)
                                      ? writer_reserve(sizeof(*record), CHANNEL_LOST_HEAP_EVENTS)
                                      : NULL;
    heap_resume();
    if (record)
        record->address = (uint64_t)block;
    return record;
}

void heap_end_free(struct channel_free *record, bool is_freed)
{
    if (!record)
        return;
    if (!is_freed) {
        heap_suspend();
        sampled_set_add((void *)record->address);
        heap_resume();
    }
    channel_commit(&record->record, is_freed ? CHANNEL_FREE : CHANNEL_PADDING);
}
