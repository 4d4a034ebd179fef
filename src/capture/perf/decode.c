#include "capture/perf/decode.h"

#include <sys/sysmacros.h>

#include "base/cursor.h"
#include "capture/perf/regs_x86_64.h"

enum {
    SIDEBAND_TRAILER_SIZE = 16, // pid, tid and time
    BUILD_ID_PADDING = 3,
};

static struct perf_event_header read_header(struct cursor *in)
{
    struct perf_event_header header;
    header.type = cursor_u32(in);
    header.misc = cursor_u16(in);
    header.size = cursor_u16(in);
    return header;
}

static void read_ids(struct cursor *in, struct raw_event *event)
{
    event->pid = (pid_t)cursor_u32(in);
    event->tid = (pid_t)cursor_u32(in);
}

static void read_mapping(struct cursor *in, bool has_build_id, struct raw_mapping *mapping)
{
    mapping->start = cursor_u64(in);
    mapping->end = mapping->start + cursor_u64(in);
    mapping->file_offset = cursor_u64(in);
    if (has_build_id) {
        uint8_t size = cursor_u8(in);
        cursor_take(in, BUILD_ID_PADDING);
        const uint8_t *build_id = cursor_take(in, RAW_BUILD_ID_MAX);
        if (build_id && size <= RAW_BUILD_ID_MAX) {
            memcpy(mapping->build_id, build_id, size);
            mapping->build_id_size = size;
        }
    } else {
        uint32_t major = cursor_u32(in);
        mapping->device = makedev(major, cursor_u32(in));
        mapping->inode = cursor_u64(in);
        cursor_u64(in); // the inode's generation
    }
    cursor_u64(in); // protection and flags
    mapping->path = cursor_string(in);
}

static void read_task(struct cursor *in, struct raw_event *event)
{
    event->pid = (pid_t)cursor_u32(in);
    event->fork.parent_pid = (pid_t)cursor_u32(in);
    event->tid = (pid_t)cursor_u32(in);
    event->fork.parent_tid = (pid_t)cursor_u32(in);
}

bool perf_decode_sideband(const void *record, size_t size, struct raw_event *event)
{
    struct cursor in = cursor_over(record, size);
    struct perf_event_header header = read_header(&in);
    struct cursor body = cursor_slice(&in, cursor_left(&in) - SIDEBAND_TRAILER_SIZE);
    *event = (struct raw_event){0};
    read_ids(&in, event);
    event->time_ns = cursor_u64(&in);
    switch (header.type) {
    case PERF_RECORD_MMAP2:
        event->kind = RAW_MAPPING;
        read_ids(&body, event);
        read_mapping(&body, header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID, &event->mapping);
        break;
    case PERF_RECORD_COMM:
        event->kind = header.misc & PERF_RECORD_MISC_COMM_EXEC ? RAW_EXEC : RAW_COMM;
        read_ids(&body, event);
        event->comm = cursor_string(&body);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        event->kind = header.type == PERF_RECORD_FORK ? RAW_FORK : RAW_EXIT;
        read_task(&body, event);
        break;
    case PERF_RECORD_LOST:
        event->kind = RAW_LOST;
        event->lost.mappings = true;
        return !in.failed;
    default:
        return false;
    }
    // Tasks outside our PID namespace have the id 0.
    return !in.failed && !body.failed && event->pid > 0 && event->tid > 0;
}

static void read_kernel_chain(struct cursor *in, struct raw_sample *sample)
{
    uint64_t count = cursor_u64(in);
    if (count > cursor_left(in) / sizeof(uint64_t)) {
        cursor_fail(in);
        return;
    }
    const uint64_t *chain = (const void *)cursor_take(in, count * sizeof(uint64_t));
    if (count < 2 || chain[0] != (uint64_t)PERF_CONTEXT_KERNEL)
        return;
    sample->kernel_pcs = chain + 1;
    while (sample->kernel_pc_count < count - 1 &&
           sample->kernel_pcs[sample->kernel_pc_count] < (uint64_t)PERF_CONTEXT_MAX)
        sample->kernel_pc_count++;
}

static void read_user_state(struct cursor *in, bool in_kernel, struct raw_sample *sample)
{
    uint64_t abi = cursor_u64(in);
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    perf_regs_read(in, &sample->regs);
    uint64_t room = cursor_u64(in);
    const uint8_t *stack = cursor_take(in, room);
    uint64_t used = room ? cursor_u64(in) : 0;
    if (used > room)
        cursor_fail(in);
    // A system call always has a stack beneath it, unless exit or exec has taken that away.
    if (!used && in_kernel && perf_regs_in_system_call(&sample->regs))
        return;
    sample->stack_kind = RAW_STACK_COPY;
    sample->stack_address = sample->regs.value[UNWIND_REG_SP];
    sample->stack = stack;
    sample->stack_size = abi == PERF_SAMPLE_REGS_ABI_64 ? used : 0;
}

bool perf_decode_sample(const void *record, size_t size, struct raw_event *event,
                        struct perf_sample_origin *origin)
{
    struct cursor in = cursor_over(record, size);
    struct perf_event_header header = read_header(&in);
    *event = (struct raw_event){.kind = RAW_LOST};
    if (header.type == PERF_RECORD_THROTTLE) {
        event->lost.throttles = 1;
        return true;
    }
    if (header.type == PERF_RECORD_LOST) {
        cursor_u64(&in); // the event's id
        event->lost.samples = cursor_u64(&in);
        return !in.failed;
    }
    if (header.type != PERF_RECORD_SAMPLE)
        return false;

    event->kind = RAW_SAMPLE;
    read_ids(&in, event);
    event->time_ns = cursor_u64(&in);
    origin->id = cursor_u64(&in);
    origin->inherited = cursor_u64(&in) != origin->id;
    event->sample.values[0] = (struct raw_value){.count = 1, .weight = cursor_u64(&in)};
    event->sample.value_count = 1;
    read_kernel_chain(&in, &event->sample);
    bool in_kernel = (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    read_user_state(&in, in_kernel, &event->sample);
    return !in.failed && event->pid > 0 && event->tid > 0;
}
