#include "inspect/restarted_call.h"

#include <linux/futex.h>
#include <sys/syscall.h>

static bool read_word(const struct thread_snapshot *thread, size_t argument, uint32_t *word)
{
    return thread_read_memory(thread->status.tid, thread->syscall_arguments[argument], word,
                              sizeof(*word)) == sizeof(*word);
}

static bool is_pointer(const struct thread_snapshot *thread, size_t argument)
{
    uint32_t word;
    return read_word(thread, argument, &word);
}

/*
 * Only four calls are restarted in this way:
 *
 *     clock_nanosleep(clock, flags, *time, *left)     nanosleep(*time, *left)
 *     futex(*word, operation, expected, *time)        poll(*files, count, milliseconds)
 */
long restarted_call(const struct thread_snapshot *thread)
{
    const uint64_t *arguments = thread->syscall_arguments;
    uint32_t word;
    if (!read_word(thread, 0, &word))
        return is_pointer(thread, 2) ? SYS_clock_nanosleep : SYS_poll;
    if (is_pointer(thread, 1))
        return SYS_nanosleep;
    int operation = (int)arguments[1] & FUTEX_CMD_MASK;
    if ((operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET) || !is_pointer(thread, 3))
        return arguments[1] ? SYS_poll : SYS_nanosleep;
    return word == (uint32_t)arguments[2] ? SYS_futex : SYS_restart_syscall;
}
