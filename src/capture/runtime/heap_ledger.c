#include "capture/runtime/heap_ledger.h"

#include <math.h>

#include "base/clock.h"
#include "base/hash.h"
#include "capture/runtime/level_gauge.h"
#include "channel/protocol.h"

#define FLUSH_INTERVAL_NS (100 * NS_PER_MS)
// Snapshots on the way matter only if the recorder is killed, so large ones are made rarely.
#define SNAPSHOT_INTERVAL_NS (2 * NS_PER_SECOND)
#define SNAPSHOT_DELAY_PER_ROW_NS (5 * NS_PER_MS)
#define MAX_BLOCK_BYTES ((uint64_t)1 << 47)

enum {
    MAX_BLOCKS = 1 << 27,
    MAX_SITES = 1 << 23,
    MAX_FRAMES_IN_ALL = 1 << 27,
};

struct stack {
    uint32_t first_frame;
    uint32_t frame_count;
};

/** Sampled blocks, and the bytes that they stand for. */
struct amount {
    uint64_t count;
    uint64_t bytes;
};

struct site {
    uint64_t key; // the recorder's
    pid_t tid;
    bool is_changed;

    // Since the last flush.
    struct amount allocated;
    struct amount churn;
    double allocations;

    struct amount live;
    /** `live` as it was at the peak `peak_number`. If that is an older peak, `live` still holds. */
    struct amount at_peak;
    uint64_t peak_number;
};

struct block {
    uint64_t address;
    uint64_t bytes;
    uint64_t time_ns;
    uint32_t site;
    bool is_counted;
};

struct heap_ledger {
    pid_t pid;
    uint64_t interval_bytes;
    const struct raw_metric *metrics;
    uint64_t *last_key;

    struct map stack_by_key;
    VEC(struct stack) stacks;
    u64_vec frames;
    struct map site_by_hash;
    VEC(struct site) sites;
    u32_vec changed_sites;
    struct hash_index block_index;
    VEC(struct block) blocks;
    u32_vec unused_blocks;

    uint64_t live_bytes;
    uint64_t peak_bytes;
    uint64_t peak_number;
    struct level_gauge gauge;

    uint64_t changed_ns;
    bool snapshots_are_stale;
    uint64_t flush_due_ns;
    uint64_t snapshot_due_ns;
};

#define HEAP_METRICS(exact)                                                 \
    {                                                                       \
        [HEAP_ALLOCATED] = {"allocated", RAW_UNIT_BYTES, false, exact},     \
        [HEAP_ALLOCATIONS] = {"allocations", RAW_UNIT_COUNT, false, exact}, \
        [HEAP_PEAK] = {"peak", RAW_UNIT_BYTES, true, exact},                \
        [HEAP_LEAKED] = {"leaked", RAW_UNIT_BYTES, true, exact},            \
        [HEAP_CHURN] = {"churn", RAW_UNIT_BYTES, false, exact},             \
    }

const struct raw_metric *heap_metrics(uint64_t interval_bytes)
{
    static const struct raw_metric sampled[] = HEAP_METRICS(false);
    static const struct raw_metric exact[] = HEAP_METRICS(true);
    return interval_bytes ? sampled : exact;
}

struct heap_ledger *heap_ledger_create(pid_t pid, uint64_t interval_bytes, uint64_t *last_key)
{
    struct heap_ledger *ledger = xcalloc(1, sizeof(*ledger));
    ledger->pid = pid;
    ledger->interval_bytes = interval_bytes;
    ledger->metrics = heap_metrics(interval_bytes);
    ledger->last_key = last_key;
    ledger->gauge = (struct level_gauge){.name = "heap", .pid = pid};
    return ledger;
}

static void forget_image(struct heap_ledger *ledger)
{
    map_deinit(&ledger->stack_by_key);
    vec_deinit(&ledger->stacks);
    vec_deinit(&ledger->frames);
    map_deinit(&ledger->site_by_hash);
    hash_index_deinit(&ledger->block_index);
    vec_deinit(&ledger->blocks);
    vec_deinit(&ledger->unused_blocks);
}

void heap_ledger_destroy(struct heap_ledger *ledger)
{
    if (!ledger)
        return;
    forget_image(ledger);
    vec_deinit(&ledger->sites);
    vec_deinit(&ledger->changed_sites);
    free(ledger);
}

/** Keeps frames that are new, and supplies those that were left out. No words on failure. */
static struct sent_stack complete_stack(struct heap_ledger *ledger, uint64_t key,
                                        struct sent_stack sent)
{
    const uint64_t *known = map_find(&ledger->stack_by_key, key);
    if (known) {
        const struct stack *stack = &ledger->stacks.items[*known];
        return (struct sent_stack){ledger->frames.items + stack->first_frame, stack->frame_count,
                                   sent.stop};
    }
    if (sent.stop == CHANNEL_STOP_COPIED || !sent.word_count ||
        ledger->frames.count + sent.word_count > MAX_FRAMES_IN_ALL)
        return sent;
    *map_slot(&ledger->stack_by_key, key) = ledger->stacks.count;
    VEC_PUSH(&ledger->stacks,
             (struct stack){(uint32_t)ledger->frames.count, (uint32_t)sent.word_count});
    for (size_t i = 0; i < sent.word_count; i++)
        VEC_PUSH(&ledger->frames, sent.words[i]);
    return sent;
}

static struct site *find_site(struct heap_ledger *ledger, const struct heap_allocation *allocation,
                              const struct event_sink *sink)
{
    uint64_t hash =
        hash_pair(allocation->stack_key, allocation->labels + (uint64_t)allocation->tid);
    const uint64_t *known = map_find(&ledger->site_by_hash, hash);
    if (known)
        return &ledger->sites.items[*known];
    struct sent_stack stack = complete_stack(ledger, allocation->stack_key, allocation->stack);
    if (!stack.word_count || ledger->sites.count == MAX_SITES)
        return NULL;

    *map_slot(&ledger->site_by_hash, hash) = ledger->sites.count;
    VEC_PUSH(&ledger->sites, (struct site){.key = ++*ledger->last_key, .tid = allocation->tid});
    struct raw_event definition = {
        .kind = RAW_SAMPLE,
        .pid = ledger->pid,
        .tid = allocation->tid,
        .time_ns = allocation->time_ns,
        .sample = {.stack_key = *ledger->last_key, .key_is_site = true},
    };
    sent_stack_describe(&stack, &definition.sample);
    event_emit(sink, &definition);
    return &VEC_LAST(&ledger->sites);
}

/** Must precede every change to a site. */
static void touch(struct heap_ledger *ledger, struct site *site)
{
    if (site->peak_number != ledger->peak_number) {
        site->at_peak = site->live;
        site->peak_number = ledger->peak_number;
    }
    if (!site->is_changed)
        VEC_PUSH(&ledger->changed_sites, (uint32_t)(site - ledger->sites.items));
    site->is_changed = true;
}

static void set_live_bytes(struct heap_ledger *ledger, uint64_t bytes, uint64_t time_ns,
                           const struct event_sink *sink)
{
    ledger->live_bytes = bytes;
    if (bytes > ledger->peak_bytes) {
        ledger->peak_bytes = bytes;
        ledger->peak_number++;
    }
    ledger->changed_ns = MAX(ledger->changed_ns, time_ns);
    ledger->snapshots_are_stale = true;
    level_gauge_set(&ledger->gauge, bytes, ledger->changed_ns, sink);
}

static void add(struct amount *amount, uint64_t bytes)
{
    amount->count++;
    amount->bytes += bytes;
}

static uint64_t hash_address(uint64_t address)
{
    return hash_pair(0, address);
}

static struct block *find_block(const struct heap_ledger *ledger, uint64_t address)
{
    struct hash_probe probe = hash_index_probe(&ledger->block_index, hash_address(address));
    for (uint32_t at; hash_probe_next(&probe, &at);)
        if (ledger->blocks.items[at].address == address)
            return &ledger->blocks.items[at];
    return NULL;
}

static void add_block(struct heap_ledger *ledger, struct block block)
{
    if (!ledger->unused_blocks.count) {
        VEC_PUSH(&ledger->unused_blocks, (uint32_t)ledger->blocks.count);
        VEC_PUSH(&ledger->blocks, block);
    }
    uint32_t at = ledger->unused_blocks.items[--ledger->unused_blocks.count];
    ledger->blocks.items[at] = block;
    hash_index_add(&ledger->block_index, hash_address(block.address), at);
}

static void remove_block(struct heap_ledger *ledger, const struct block *block)
{
    uint32_t at = (uint32_t)(block - ledger->blocks.items);
    hash_index_remove(&ledger->block_index, hash_address(block->address), at);
    VEC_PUSH(&ledger->unused_blocks, at);
}

void heap_ledger_free(struct heap_ledger *ledger, uint64_t address, uint64_t time_ns,
                      const struct event_sink *sink)
{
    struct block *block = find_block(ledger, address);
    if (!block)
        return;
    struct site *site = &ledger->sites.items[block->site];
    touch(ledger, site);
    site->live.count--;
    site->live.bytes -= block->bytes;
    if (block->is_counted && time_ns < block->time_ns + HEAP_CHURN_NS)
        add(&site->churn, block->bytes);
    set_live_bytes(ledger, ledger->live_bytes - block->bytes, time_ns, sink);
    remove_block(ledger, block);
}

/** How many blocks like it a sampled one stands for: one over its chance of being taken. */
static double blocks_per_sample(const struct heap_ledger *ledger, uint64_t size)
{
    if (!ledger->interval_bytes)
        return 1;
    return -1 / expm1(-(double)(size + 1) / (double)ledger->interval_bytes);
}

bool heap_ledger_allocate(struct heap_ledger *ledger, const struct heap_allocation *allocation,
                          const struct event_sink *sink)
{
    // A block that is still at this address was given back in a way that no hook saw.
    heap_ledger_free(ledger, allocation->address, allocation->time_ns, sink);
    struct site *site = find_site(ledger, allocation, sink);
    if (!site || ledger->block_index.count == MAX_BLOCKS || allocation->size > MAX_BLOCK_BYTES)
        return false;

    double blocks = blocks_per_sample(ledger, allocation->size);
    uint64_t bytes = (uint64_t)llrint(blocks * (double)allocation->size);
    touch(ledger, site);
    add(&site->live, bytes);
    if (allocation->is_counted) {
        add(&site->allocated, bytes);
        site->allocations += blocks;
    }
    add_block(ledger,
              (struct block){allocation->address, bytes, allocation->time_ns,
                             (uint32_t)(site - ledger->sites.items), allocation->is_counted});
    set_live_bytes(ledger, ledger->live_bytes + bytes, allocation->time_ns, sink);
    return true;
}

void heap_ledger_clear(struct heap_ledger *ledger, uint64_t time_ns, const struct event_sink *sink)
{
    VEC_EACH (site, &ledger->sites) {
        touch(ledger, site);
        site->live = (struct amount){0};
    }
    if (ledger->sites.count)
        set_live_bytes(ledger, 0, time_ns, sink);
    forget_image(ledger);
}

static struct raw_event event_at_site(const struct heap_ledger *ledger, const struct site *site,
                                      uint64_t time_ns)
{
    return (struct raw_event){
        .kind = RAW_SAMPLE,
        .pid = ledger->pid,
        .tid = site->tid,
        .time_ns = time_ns,
        .sample = {.stack_kind = RAW_STACK_KNOWN, .stack_key = site->key, .key_is_site = true}};
}

static void add_value(struct raw_event *event, const struct raw_metric *metric,
                      struct amount amount)
{
    event->sample.values[event->sample.value_count++] =
        (struct raw_value){metric, amount.count, amount.bytes};
}

void heap_ledger_flush(struct heap_ledger *ledger, const struct event_sink *sink)
{
    VEC_EACH (position, &ledger->changed_sites) {
        struct site *site = &ledger->sites.items[*position];
        struct raw_event event = event_at_site(ledger, site, ledger->changed_ns);
        if (site->allocated.count) {
            // What rounding leaves over is carried to the next time.
            struct amount blocks = {site->allocated.count, (uint64_t)llrint(site->allocations)};
            site->allocations -= (double)blocks.bytes;
            add_value(&event, &ledger->metrics[HEAP_ALLOCATED], site->allocated);
            add_value(&event, &ledger->metrics[HEAP_ALLOCATIONS], blocks);
        }
        if (site->churn.count)
            add_value(&event, &ledger->metrics[HEAP_CHURN], site->churn);
        if (event.sample.value_count)
            event_emit(sink, &event);
        site->allocated = site->churn = (struct amount){0};
        site->is_changed = false;
    }
    ledger->changed_sites.count = 0;
}

/** Returns the number of rows. */
static size_t emit_snapshots(struct heap_ledger *ledger, uint64_t time_ns,
                             const struct event_sink *sink)
{
    size_t rows = 0;
    bool has_leaks = false;
    VEC_EACH (site, &ledger->sites) {
        struct raw_event event = event_at_site(ledger, site, time_ns);
        struct amount at_peak =
            site->peak_number == ledger->peak_number ? site->at_peak : site->live;
        if (at_peak.count)
            add_value(&event, &ledger->metrics[HEAP_PEAK], at_peak);
        // Without any leak, an empty row must replace those of the previous snapshot.
        has_leaks |= site->live.count > 0;
        if (site->live.count || (!has_leaks && site == &VEC_LAST(&ledger->sites)))
            add_value(&event, &ledger->metrics[HEAP_LEAKED], site->live);
        if (event.sample.value_count)
            event_emit(sink, &event);
        rows += event.sample.value_count;
    }
    ledger->snapshots_are_stale = false;
    return rows;
}

void heap_ledger_report(struct heap_ledger *ledger, uint64_t now_ns, bool is_last,
                        const struct event_sink *sink)
{
    if (!is_last && now_ns < ledger->flush_due_ns)
        return;
    ledger->flush_due_ns = now_ns + FLUSH_INTERVAL_NS;
    heap_ledger_flush(ledger, sink);
    level_gauge_flush(&ledger->gauge, sink);

    if (!ledger->snapshot_due_ns)
        ledger->snapshot_due_ns = now_ns + SNAPSHOT_INTERVAL_NS;
    if (ledger->snapshots_are_stale && (is_last || now_ns >= ledger->snapshot_due_ns)) {
        size_t rows = emit_snapshots(ledger, MAX(now_ns, ledger->changed_ns), sink);
        ledger->snapshot_due_ns = now_ns + SNAPSHOT_INTERVAL_NS + rows * SNAPSHOT_DELAY_PER_ROW_NS;
    }
}
