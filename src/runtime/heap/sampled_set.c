#include "runtime/heap/sampled_set.h"

#include "runtime/system.h"

#include <sys/mman.h>
#include <sys/syscall.h>

enum {
    FILTER_SIZE = 1 << SAMPLED_FILTER_BITS,
    FIRST_CAPACITY = 1024
};

_Alignas(PAGE_BYTES) _Atomic uint8_t sampled_filter[FILTER_SIZE];
size_t sampled_filter_mask;

static bool claims_all;

/** Open addressing with linear probing, at most half full. */
static struct address_table {
    uintptr_t *slots;
    size_t capacity;
    size_t count;
} table;
static struct lock lock;

void sampled_set_start(bool holds_all)
{
    claims_all = holds_all;
    if (holds_all)
        sampled_filter[0] = 1;
    else
        sampled_filter_mask = FILTER_SIZE - 1;
}

void sampled_set_after_fork(void)
{
    if (claims_all)
        return;
    // A table that another thread was growing is of unknown size, and so is left mapped.
    if (!lock.held)
        system_unmap(table.slots, table.capacity * sizeof(*table.slots));
    table = (struct address_table){0};
    lock_release(&lock);
    SYSTEM_CALL(SYS_madvise, sampled_filter, FILTER_SIZE, MADV_DONTNEED);
}

static size_t home_slot(const struct address_table *in, uintptr_t address)
{
    return hash_mix(0, address) & (in->capacity - 1);
}

/** The slot that holds `address`, or the empty one where it belongs. */
static size_t find_slot(const struct address_table *in, uintptr_t address)
{
    size_t slot = home_slot(in, address);
    while (in->slots[slot] && in->slots[slot] != address)
        slot = (slot + 1) & (in->capacity - 1);
    return slot;
}

static bool grow(void)
{
    size_t capacity = table.capacity ? 2 * table.capacity : FIRST_CAPACITY;
    struct address_table larger = {system_map(capacity * sizeof(uintptr_t)), capacity, table.count};
    if (!larger.slots)
        return false;
    for (size_t slot = 0; slot < table.capacity; slot++) {
        if (table.slots[slot])
            larger.slots[find_slot(&larger, table.slots[slot])] = table.slots[slot];
    }
    system_unmap(table.slots, table.capacity * sizeof(*table.slots));
    table = larger;
    return true;
}

/** A counter that has reached its limit stays there, and sends its addresses to the table. */
static void adjust_filter(const void *block, int change)
{
    _Atomic uint8_t *counter = sampled_filter_counter(block);
    if (*counter != UINT8_MAX)
        *counter = (uint8_t)(*counter + change);
}

bool sampled_set_add(const void *block)
{
    if (claims_all)
        return true;
    lock_acquire(&lock);
    bool has_room = 2 * table.count < table.capacity || grow();
    uintptr_t *slot = has_room ? &table.slots[find_slot(&table, (uintptr_t)block)] : NULL;
    if (slot && !*slot) {
        *slot = (uintptr_t)block;
        table.count++;
        adjust_filter(block, 1);
    }
    lock_release(&lock);
    return has_room;
}

/** Moves back the entries that probed past `hole`, so that no search ends too soon. */
static void close_hole(size_t hole)
{
    size_t mask = table.capacity - 1;
    for (size_t slot = (hole + 1) & mask; table.slots[slot]; slot = (slot + 1) & mask) {
        size_t displacement = (slot - home_slot(&table, table.slots[slot])) & mask;
        if (displacement >= ((slot - hole) & mask)) {
            table.slots[hole] = table.slots[slot];
            hole = slot;
        }
    }
    table.slots[hole] = 0;
}

bool sampled_set_remove(const void *block)
{
    if (claims_all)
        return true;
    lock_acquire(&lock);
    size_t slot = table.count ? find_slot(&table, (uintptr_t)block) : 0;
    bool is_held = table.count && table.slots[slot];
    if (is_held) {
        close_hole(slot);
        table.count--;
        adjust_filter(block, -1);
    }
    lock_release(&lock);
    return is_held;
}
