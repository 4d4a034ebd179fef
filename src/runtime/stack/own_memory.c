#include "runtime/stack/own_memory.h"

#include "runtime/system.h"

#include <pthread.h>
#include <sys/auxv.h>

enum {
    MAX_GROWTH_BYTES = 16 << 20, // a stack pointer further off is taken for another stack's
};

/** [low, high) is known to be the thread's own stack, and so stays readable. */
static PER_THREAD struct {
    uint64_t low;
    uint64_t high;
    uint64_t gap; // an unreadable page, which the stack cannot reach below
} known;

static uint64_t page_of(uint64_t address)
{
    return address & -(uint64_t)PAGE_BYTES;
}

static bool lies_just_below(uint64_t address, uint64_t limit)
{
    return limit - address < MAX_GROWTH_BYTES;
}

/**
 * The kernel puts AT_RANDOM's bytes above the first frame, and libc puts each further thread's
 * descriptor above that thread's. pthread_getattr_np() would allocate.
 */
static uint64_t guess_stack_top(uint64_t stack_pointer)
{
    uint64_t main_top = getauxval(AT_RANDOM);
    return lies_just_below(stack_pointer, main_top) ? main_top : (uint64_t)pthread_self();
}

static void extend_known_stack(uint64_t stack_pointer)
{
    uint64_t high = known.high ? known.high : guess_stack_top(stack_pointer);
    uint64_t low = known.high ? known.low : high;
    if (stack_pointer <= known.gap || !lies_just_below(stack_pointer, low))
        return;
    for (uint64_t page = page_of(stack_pointer); page < low; page += PAGE_BYTES) {
        if (!system_can_read(page)) {
            known.gap = page;
            return;
        }
    }
    // In this order, a signal handler that comes between sees an empty range.
    known.low = page_of(stack_pointer);
    atomic_signal_fence(memory_order_seq_cst);
    known.high = high;
}

static bool read_elsewhere(void *context, uint64_t address, uint64_t *word)
{
    struct own_memory *own = context;
    if (address % sizeof(*word) != 0 || address < PAGE_BYTES)
        return false;
    if (page_of(address) != own->checked_page && !system_can_read(address))
        return false;
    own->checked_page = page_of(address);
    *word = *(const uint64_t *)address;
    return true;
}

uint64_t own_memory_stack_top(uint64_t stack_pointer)
{
    return stack_pointer >= known.low && stack_pointer < known.high ? known.high : 0;
}

void own_memory_init(struct own_memory *own, uint64_t stack_pointer)
{
    if (!own_memory_stack_top(stack_pointer))
        extend_known_stack(stack_pointer);
    *own = (struct own_memory){.memory = {.read = read_elsewhere, .context = own}};
    if (known.high)
        own->memory.stack =
            (struct unwind_stack){(const uint8_t *)known.low, known.high - known.low, known.low};
}
