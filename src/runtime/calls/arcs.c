#include "runtime/calls/arcs.h"

#include "runtime/stack/loader.h"
#include "runtime/stack/modules.h"
#include "runtime/writer.h"

#include <assert.h>
#include <pthread.h>

static_assert(offsetof(struct arc, callee) == ARC_CALLEE &&
                  offsetof(struct arc, counter) == ARC_COUNTER && sizeof(struct arc) == ARC_SIZE &&
                  offsetof(struct arc_index, arcs) == ARC_INDEX_ARCS,
              "the assembly code relies on this layout");

enum {
    FIRST_CAPACITY = 512,
    SLOTS_PER_ARC = 4
};

/** The callee of an arc into or out of an unloaded library. It matches no call. */
static const uint64_t FORGOTTEN = UINT64_MAX;

/** What one thread at a time counts with. */
struct seat {
    struct seat *next;
    bool is_taken;
    struct arc_index *index;
    void *memory;
};

static union {
    struct arc_index index;
    char room_for_one_slot[sizeof(struct arc_index) + sizeof(struct arc)];
} empty;

PER_THREAD struct arc_index *arc_index = &empty.index;
static PER_THREAD struct seat *own_seat;

static struct lock lock; // for all below, and every change to an index
static struct seat *seats;
static uint64_t counters_used;
static pthread_key_t thread_end_key;

static size_t capacity_of(const struct arc_index *index)
{
    return index->offset_mask / ARC_SIZE + 1;
}

/** The arc, or the empty slot where it belongs. */
static struct arc *find_slot(struct arc_index *index, uint64_t caller, uint64_t callee)
{
    uint64_t offset = (caller + 8 * callee) * ARC_HASH_FACTOR >> ARC_HASH_SHIFT;
    for (;; offset += ARC_SIZE) {
        struct arc *arc = &index->arcs[(offset & index->offset_mask) / ARC_SIZE];
        if (!arc->caller || (arc->caller == caller && arc->callee == callee))
            return arc;
    }
}

static void leave_seat(void *seat)
{
    uint64_t mask = lock_acquire_masked(&lock);
    ((struct seat *)seat)->is_taken = false;
    own_seat = NULL;
    arc_index = &empty.index;
    lock_release_masked(&lock, mask);
}

void arcs_start(void)
{
    pthread_key_create(&thread_end_key, leave_seat);
}

static bool take_seat(void)
{
    if (own_seat)
        return true;
    struct seat *seat = seats;
    while (seat && seat->is_taken)
        seat = seat->next;
    if (!seat) {
        seat = system_map(sizeof(*seat));
        if (!seat)
            return false;
        *seat = (struct seat){.next = seats, .index = &empty.index};
        seats = seat;
    }
    seat->is_taken = true;
    own_seat = seat;
    arc_index = seat->index;
    pthread_setspecific(thread_end_key, seat);
    return true;
}

/** The old index stays mapped: this may be a signal handler that interrupted a search of it. */
static bool make_room(void)
{
    struct arc_index *old = arc_index;
    if ((old->count + 1) * SLOTS_PER_ARC <= capacity_of(old))
        return true;
    size_t capacity = old == &empty.index ? FIRST_CAPACITY : 2 * capacity_of(old);
    struct arc_index *index = system_map(sizeof(*index) + capacity * ARC_SIZE);
    if (!index)
        return false;
    index->offset_mask = (capacity - 1) * ARC_SIZE;
    for (size_t i = 0; i < capacity_of(old); i++) {
        const struct arc *arc = &old->arcs[i];
        if (arc->caller && arc->callee != FORGOTTEN) {
            *find_slot(index, arc->caller, arc->callee) = *arc;
            index->count++;
        }
    }
    arc_index = own_seat->index = index;
    return true;
}

/** The arc's counter, or NULL. */
static uint64_t *add_arc(struct channel *channel, uint64_t caller, uint64_t callee)
{
    if (!take_seat() || !make_room())
        return NULL;
    struct arc *arc = find_slot(arc_index, caller, callee);
    if (arc->caller)
        return arc->counter;
    if (counters_used == CHANNEL_MAX_COUNTERS)
        return NULL;

    modules_find(caller); // announces them
    modules_find(callee);
    struct channel_arc *record = writer_reserve(sizeof(*record), CHANNEL_LOST_OTHER);
    if (!record)
        return NULL;
    record->caller = caller;
    record->callee = callee;
    record->counter = counters_used;
    channel_commit(&record->record, CHANNEL_ARC);
    *arc = (struct arc){caller, callee, &channel->counters[counters_used++]};
    arc_index->count++;
    return arc->counter;
}

__attribute__((noinline)) static void count_new_arc(uint64_t caller, uint64_t callee)
{
    struct channel *channel = writer_channel();
    if (!channel)
        return;
    uint64_t mask = lock_acquire_masked(&lock);
    uint64_t *counter = add_arc(channel, caller, callee);
    if (counter)
        ++*counter;
    else
        writer_count_loss(CHANNEL_LOST_CALLS);
    lock_release_masked(&lock, mask);
}

void arcs_count(uint64_t caller, uint64_t callee)
{
    const struct arc *arc = find_slot(arc_index, caller, callee);
    if (LIKELY(arc->caller == caller && arc->callee == callee))
        ++*arc->counter;
    else
        count_new_arc(caller, callee);
}

void *arcs_thread_memory(size_t size)
{
    if (LIKELY(own_seat && own_seat->memory))
        return own_seat->memory;
    if (!writer_is_connected())
        return NULL;
    uint64_t mask = lock_acquire_masked(&lock);
    if (take_seat() && !own_seat->memory)
        own_seat->memory = system_map(size);
    lock_release_masked(&lock, mask);
    return own_seat ? own_seat->memory : NULL;
}

void arcs_forget_unloaded(void)
{
    if (!writer_is_connected())
        return;
    uint64_t mask = lock_acquire_masked(&lock);
    for (const struct seat *seat = seats; seat; seat = seat->next) {
        for (size_t i = 0; i < capacity_of(seat->index); i++) {
            struct arc *arc = &seat->index->arcs[i];
            if (arc->caller &&
                !(loader_has_address(arc->caller) && loader_has_address(arc->callee)))
                __atomic_store_n(&arc->callee, FORGOTTEN, __ATOMIC_RELAXED);
        }
    }
    lock_release_masked(&lock, mask);
}

void arcs_after_fork(void)
{
    for (struct seat *seat = seats; seat; seat = seat->next) {
        seat->is_taken = seat == own_seat;
        seat->index = &empty.index;
    }
    arc_index = &empty.index;
    counters_used = 0;
    lock_release(&lock);
}
