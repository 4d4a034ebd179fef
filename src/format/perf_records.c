/** perf_event_open(2) gives the layout of each record. */
#include "format/perf_records.h"

#include "base/text.h"
#include "capture/perf/decode.h"
#include "capture/perf/regs_x86_64.h"
#include "record/mapped_elf.h"

#include <limits.h>

#define KERNEL_MAPPING "[kernel.kallsyms]"
#define FIELDS_BEFORE_ID (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)
#define TRAILER_FIELDS_AFTER_ID (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)
#define TRAILER_FIELDS                                                               \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | TRAILER_FIELDS_AFTER_ID | \
     PERF_SAMPLE_IDENTIFIER)

// Newer than the oldest kernel headers that Sonde builds with.
#define READ_FORMAT_LOST (1U << 4)
#define BRANCH_SAMPLE_COUNTERS (1U << 19)

enum {
    WORD = sizeof(uint64_t),
    BRANCH_WORDS = 3,
    SHALLOW_DEPTH = 2,
    MMAP2_EXTRA_SIZE = 32, // what it has between the offset and the path, and MMAP has not
};

/** The fields of a sample that say where it was taken. */
struct whereabouts {
    uint64_t ip;
    struct cursor counts, chain, branches, regs;
    uint64_t abi;
    struct bytes stack;
};

void perf_records_deinit(struct perf_records *records)
{
    event_queue_deinit(&records->queue);
    map_deinit(&records->last_counts);
    vec_deinit(&records->user_pcs);
    vec_deinit(&records->kernel_pcs);
    buffer_deinit(&records->scratch);
}

static void emit(struct perf_records *records, const struct raw_event *event)
{
    records->latest_ns = MAX(records->latest_ns, event->time_ns);
    event_queue_push(&records->queue, event);
}

static size_t size_of_fields(uint64_t fields)
{
    return (size_t)__builtin_popcountll(fields) * WORD;
}

static uint64_t word_if(struct cursor *in, uint64_t is_present)
{
    return is_present ? cursor_u64(in) : 0;
}

static struct cursor take_words(struct cursor *in, uint64_t count, uint64_t words_each)
{
    return cursor_slice(in, saturating_multiply(count, words_each * WORD));
}

/** perf makes sure that the ID is at the same place for all events. */
static const struct recorded_event *event_of(const struct perf_header *header, struct cursor in,
                                             bool is_sample)
{
    uint64_t fields = header->events[0].attr.sample_type;
    if (!(fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
        return header->events;
    if (fields & PERF_SAMPLE_IDENTIFIER)
        fields = 0;
    cursor_seek(&in, is_sample ? size_of_fields(fields & FIELDS_BEFORE_ID)
                               : in.size - WORD - size_of_fields(fields & TRAILER_FIELDS_AFTER_ID));
    return perf_header_event(header, cursor_u64(&in));
}

static size_t words_per_count(uint64_t format)
{
    return 1 + size_of_fields(format & (PERF_FORMAT_ID | READ_FORMAT_LOST)) / WORD;
}

/** Returns the counts of a group, or nothing for a lone event. */
static struct cursor take_counts(struct cursor *in, uint64_t format)
{
    uint64_t count = word_if(in, format & PERF_FORMAT_GROUP);
    cursor_take(in, size_of_fields(format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
                                             PERF_FORMAT_TOTAL_TIME_RUNNING)));
    if (!(format & PERF_FORMAT_GROUP))
        take_words(in, 1, words_per_count(format));
    return take_words(in, count, words_per_count(format));
}

static void take_variable_fields(struct cursor *in, const struct perf_event_attr *attr,
                                 struct whereabouts *where)
{
    uint64_t fields = attr->sample_type;
    if (fields & PERF_SAMPLE_READ)
        where->counts = take_counts(in, attr->read_format);
    if (fields & PERF_SAMPLE_CALLCHAIN)
        where->chain = take_words(in, cursor_u64(in), 1);
    if (fields & PERF_SAMPLE_RAW)
        cursor_take(in, cursor_u32(in));
    if (fields & PERF_SAMPLE_BRANCH_STACK) {
        uint64_t count = cursor_u64(in);
        word_if(in, attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX);
        struct cursor branches = take_words(in, count, BRANCH_WORDS);
        if (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
            where->branches = branches;
        if (attr->branch_sample_type & BRANCH_SAMPLE_COUNTERS)
            take_words(in, count, 1);
    }
    where->abi = word_if(in, fields & PERF_SAMPLE_REGS_USER);
    if (where->abi)
        where->regs = cursor_slice(in, size_of_fields(attr->sample_regs_user));
    uint64_t room = word_if(in, fields & PERF_SAMPLE_STACK_USER);
    where->stack.data = cursor_take(in, room);
    where->stack.size = word_if(in, room);
    if (where->stack.size > room)
        cursor_fail(in);
}

static void split_chain(struct perf_records *records, struct whereabouts *where, bool in_kernel)
{
    u64_vec *pcs = in_kernel ? &records->kernel_pcs : &records->user_pcs;
    u64_vec *own = pcs;
    records->user_pcs.count = records->kernel_pcs.count = 0;
    for (struct cursor in = where->chain; cursor_left(&in);) {
        uint64_t pc = cursor_u64(&in);
        if (pc == (uint64_t)PERF_CONTEXT_KERNEL || pc == (uint64_t)PERF_CONTEXT_USER)
            pcs = pc == (uint64_t)PERF_CONTEXT_USER ? &records->user_pcs : &records->kernel_pcs;
        else if (pc >= (uint64_t)PERF_CONTEXT_MAX && pc != UINT64_MAX)
            pcs = NULL; // a guest's or a hypervisor's
        else if (pcs && pc)
            VEC_PUSH(pcs, pcs->count ? pc - 1 : pc);
    }
    if (!own->count && where->ip)
        VEC_PUSH(own, where->ip);
    if (where->branches.size)
        records->user_pcs.count = MIN(records->user_pcs.count, 1);
    while (cursor_left(&where->branches)) {
        struct cursor branch = take_words(&where->branches, 1, BRANCH_WORDS);
        VEC_PUSH(&records->user_pcs, cursor_u64(&branch));
    }
}

/** Picks the registers that the unwinder takes out of those that were recorded. */
static void read_registers(struct cursor in, uint64_t recorded, struct unwind_regs *regs)
{
    uint64_t values[CHAR_BIT * WORD], wanted = perf_regs_mask();
    size_t count = 0;
    for (uint64_t bit = 1; bit && bit <= wanted; bit <<= 1) {
        uint64_t value = word_if(&in, recorded & bit);
        if (wanted & bit)
            values[count++] = value;
    }
    struct cursor picked = cursor_over(values, count * WORD);
    perf_regs_read(&picked, regs);
}

static bool is_own_architecture(const struct perf_header *header)
{
    return !header->architecture ||
           text_equal(profile_text(header->reading->profile, header->architecture), "x86_64");
}

static void describe_stack(struct perf_records *records, const struct perf_event_attr *attr,
                           const struct whereabouts *where, bool in_kernel,
                           struct raw_sample *sample)
{
    sample->kernel_pcs = records->kernel_pcs.items;
    sample->kernel_pc_count = (uint32_t)records->kernel_pcs.count;
    bool has_copy = where->abi && (attr->sample_type & PERF_SAMPLE_STACK_USER);
    if (has_copy && is_own_architecture(records->header)) {
        read_registers(where->regs, attr->sample_regs_user, &sample->regs);
        // A system call always has a stack beneath it, unless exit or exec has taken that away.
        if (!where->stack.size && in_kernel && perf_regs_in_system_call(&sample->regs))
            return;
        sample->stack_kind = RAW_STACK_COPY;
        sample->stack_address = sample->regs.value[UNWIND_REG_SP];
        sample->stack = where->stack.data;
        sample->stack_size = where->abi == PERF_SAMPLE_REGS_ABI_64 ? where->stack.size : 0;
        return;
    }
    bool has_chain = attr->sample_type & PERF_SAMPLE_CALLCHAIN;
    records->foreign_count += has_copy;
    records->stackless_count += !has_chain;
    if (!records->user_pcs.count && has_chain && !has_copy)
        return;
    records->chain_count += has_chain && !has_copy;
    records->shallow_count += has_chain && !has_copy && records->user_pcs.count <= SHALLOW_DEPTH;
    size_t limit = attr->sample_max_stack ? attr->sample_max_stack : PERF_MAX_STACK_DEPTH;
    size_t depth = records->user_pcs.count + records->kernel_pcs.count;
    bool is_whole = has_chain && !has_copy && depth != limit;
    sample->stack_kind = is_whole ? RAW_STACK_WHOLE : RAW_STACK_TRUNCATED;
    sample->stop = depth == limit ? UNWIND_TOO_DEEP : UNWIND_STACK_END;
    sample->user_pcs = records->user_pcs.items;
    sample->user_pc_count = (uint32_t)records->user_pcs.count;
}

/** A group's leader gives the running count of each member: the growth is that member's period. */
static void emit_group(struct perf_records *records, struct raw_event *event, struct cursor counts,
                       uint64_t format)
{
    struct raw_sample *sample = &event->sample;
    sample->value_count = 0;
    while (cursor_left(&counts)) {
        struct cursor member = take_words(&counts, 1, words_per_count(format));
        uint64_t count = cursor_u64(&member), id = cursor_u64(&member);
        uint64_t *last = map_slot(&records->last_counts, id);
        if (count > *last)
            sample->values[sample->value_count++] = (struct raw_value){
                &perf_header_event(records->header, id)->metric, 1, count - *last};
        *last = count;
        if (sample->value_count == RAW_SAMPLE_MAX_VALUES ||
            (sample->value_count && !cursor_left(&counts))) {
            emit(records, event);
            sample->value_count = 0;
        }
    }
}

static bool add_sample(struct perf_records *records, uint16_t misc, struct cursor in)
{
    const struct recorded_event *source = event_of(records->header, in, true);
    const struct perf_event_attr *attr = &source->attr;
    uint64_t fields = attr->sample_type;
    struct raw_event event = {.kind = RAW_SAMPLE};
    word_if(&in, fields & PERF_SAMPLE_IDENTIFIER);
    struct whereabouts where = {.ip = word_if(&in, fields & PERF_SAMPLE_IP)};
    if (fields & PERF_SAMPLE_TID) {
        int32_t pid = (int32_t)cursor_u32(&in), tid = (int32_t)cursor_u32(&in);
        event.pid = MAX(pid, 0);
        event.tid = tid > 0 ? tid : event.pid; // a task that is being reaped has -1
    }
    event.time_ns = word_if(&in, fields & PERF_SAMPLE_TIME);
    cursor_take(&in, size_of_fields(fields &
                                    (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | TRAILER_FIELDS_AFTER_ID)));
    uint64_t period = attr->freq ? 1 : attr->sample_period;
    if (fields & PERF_SAMPLE_PERIOD)
        period = cursor_u64(&in);
    take_variable_fields(&in, attr, &where);
    if (in.failed)
        return false;

    bool in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
    split_chain(records, &where, in_kernel);
    describe_stack(records, attr, &where, in_kernel, &event.sample);
    if (where.counts.size && (attr->read_format & PERF_FORMAT_ID)) {
        emit_group(records, &event, where.counts, attr->read_format);
    } else {
        event.sample.values[event.sample.value_count++] =
            (struct raw_value){&source->metric, 1, period};
        emit(records, &event);
    }
    return true;
}

/** perf leaves the vDSO's build ID out of some files. Ours is the same if the kernel is. */
static void assume_own_vdso(const struct perf_header *header, struct raw_mapping *mapping)
{
    if (!perf_header_has_own_kernel(header))
        return;
    CLEANUP(elf_file_destroy_p) struct elf_file *vdso = mapped_elf_own_vdso();
    const char *digits = vdso ? elf_file_build_id(vdso) : "";
    for (uint64_t byte; mapping->build_id_size < RAW_BUILD_ID_MAX && *digits; digits += 2)
        if (span_hex_to_u64((struct span){digits, 2}, &byte))
            mapping->build_id[mapping->build_id_size++] = (uint8_t)byte;
}

static void find_build_id(const struct perf_header *header, struct raw_mapping *mapping)
{
    string_id path = profile_string(header->reading->profile, mapping->path);
    const uint64_t *position = map_find(&header->build_id_by_path, path);
    if (position) {
        const struct build_id *id = &header->build_ids.items[*position];
        memcpy(mapping->build_id, id->bytes, sizeof(id->bytes));
        mapping->build_id_size = id->size;
    } else if (text_equal(mapping->path, "[vdso]")) {
        assume_own_vdso(header, mapping);
    }
}

/** Recasts a record as Sonde's own events would have it, for the decoder of those. */
static void recast(struct perf_records *records, struct perf_event_header record,
                   struct cursor body, uint64_t time_ns)
{
    static const uint8_t zeros[MMAP2_EXTRA_SIZE];
    struct buffer *out = &records->scratch;
    size_t kept = body.size;
    if (record.type == PERF_RECORD_MMAP) {
        record.type = PERF_RECORD_MMAP2;
        record.misc = 0;
        kept = MIN(kept, (size_t)4 * WORD);
    }
    out->size = 0;
    buffer_append(out, &record, sizeof(record));
    buffer_append(out, body.data, kept);
    buffer_append(out, zeros, kept < body.size ? sizeof(zeros) : 0);
    buffer_append(out, body.data + kept, body.size - kept);
    buffer_append(out, zeros, WORD);
    buffer_append(out, &time_ns, sizeof(time_ns));
}

static void add_sideband(struct perf_records *records, struct perf_event_header record,
                         struct cursor body, uint64_t time_ns)
{
    struct raw_event event;
    recast(records, record, body, time_ns);
    bool is_of_task = perf_decode_sideband(records->scratch.data, records->scratch.size, &event);
    if (event.kind == RAW_MAPPING && text_starts_with(event.mapping.path, KERNEL_MAPPING)) {
        records->kernel_symbol = profile_string(records->header->reading->profile,
                                                event.mapping.path + strlen(KERNEL_MAPPING));
        records->kernel_symbol_address = event.mapping.file_offset;
    }
    if (!is_of_task || (event.kind == RAW_MAPPING && (record.misc & PERF_RECORD_MISC_MMAP_DATA)) ||
        (event.kind == RAW_MAPPING && event.mapping.end <= event.mapping.start))
        return;
    // For a process that was running already, perf makes up a fork that copied nothing.
    if (event.kind == RAW_FORK && (record.misc & PERF_RECORD_MISC_FORK_EXEC) &&
        event.pid == event.tid)
        return;
    if (event.kind == RAW_MAPPING && !event.mapping.build_id_size)
        find_build_id(records->header, &event.mapping);
    emit(records, &event);
}

bool perf_records_add(struct perf_records *records, struct perf_event_header record,
                      struct cursor body)
{
    if (!records->header->event_count)
        return false;
    if (record.type == PERF_RECORD_SAMPLE)
        return add_sample(records, record.misc, body);

    const struct perf_event_attr *attr = &event_of(records->header, body, false)->attr;
    uint64_t fields = attr->sample_id_all ? attr->sample_type & TRAILER_FIELDS : 0;
    struct cursor trailer = body;
    cursor_seek(&trailer, body.size - size_of_fields(fields));
    word_if(&trailer, fields & PERF_SAMPLE_TID);
    struct raw_event event = {.kind = RAW_LOST,
                              .time_ns = word_if(&trailer, fields & PERF_SAMPLE_TIME)};
    switch (record.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
    case PERF_RECORD_COMM:
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        add_sideband(records, record, body, event.time_ns);
        return true;
    case PERF_RECORD_LOST:
        cursor_u64(&body); // the event's ID
        event.lost.samples = cursor_u64(&body);
        break;
    case PERF_RECORD_THROTTLE:
        event.lost.throttles = 1;
        break;
    default:
        return true;
    }
    emit(records, &event);
    return !body.failed;
}
