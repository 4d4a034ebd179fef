#include "capture/live_stack.h"

#include "capture/ptrace/thread_stop.h"

#define MOST_WITH_TOP MIB
#define MOST_WITHOUT_TOP (128 * KIB)

enum {
    PAST_THE_TOP = 64 // the outermost frame may reach a little beyond it
};

struct unwind_stack live_stack_copy(pid_t tid, uint64_t sp, struct stack_tops tops,
                                    struct buffer *bytes)
{
    uint64_t to_top = MIN(tops.main_stack - sp, tops.thread_pointer - sp);
    size_t size = to_top <= MOST_WITH_TOP ? to_top + PAST_THE_TOP : MOST_WITHOUT_TOP;
    bytes->size = 0;
    char *room = buffer_reserve(bytes, size);
    bytes->size = thread_read_memory(tid, sp, room, size);
    return (struct unwind_stack){(const uint8_t *)room, bytes->size, sp};
}
