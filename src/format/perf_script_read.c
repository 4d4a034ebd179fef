/** The text of `perf script`: a header for each sample, and then its frames from the leaf. */
#include "base/text.h"
#include "format/perf_metrics.h"
#include "format/perf_script_line.h"
#include "format/readers.h"
#include "format/text_stack.h"
#include "profile/facts.h"
#include "profile/metric.h"

#define FIRST_KERNEL_ADDRESS 0xffff000000000000

enum style {
    NOT_PERF_SCRIPT,
    FULL_HEADERS,
    BARE_HEADERS, // they have neither time nor event, so blank lines must part the samples
    BARE_LINES,   // the same with no stacks, so that each line is a sample
};

struct known_frame {
    frame_id frame; // 0 if it has no symbol, and so is named by its address
    module_id module;
    bool inlined;
};

struct event {
    uint64_t period; // the last one given
    uint64_t first_ns, last_ns;
};

struct script {
    struct reading *reading;
    enum style style;

    // The lines of frames repeat, so each distinct one is parsed once.
    struct interner texts;
    VEC(struct known_frame) known;
    struct map nameless;      // by a hash of the module and the address
    VEC(struct event) events; // by metric

    bool has_indents; // so a line at the margin is no frame
    bool after_blank;
    bool in_sample;
    bool is_ignored; // the header was of a record that is no sample
    struct sample sample;
    struct text_stack stack;
    struct buffer lone_frame; // what followed the header on its line
    uint64_t last_address;
    bool last_was_inlined;
    uint64_t first_ns, last_ns;
};

static void script_deinit(struct script *script)
{
    interner_deinit(&script->texts);
    vec_deinit(&script->known);
    map_deinit(&script->nameless);
    vec_deinit(&script->events);
    text_stack_deinit(&script->stack);
    buffer_deinit(&script->lone_frame);
}

static struct known_frame learn_frame(struct reading *reading, struct span text, uint64_t address)
{
    struct script_frame parsed = script_parse_frame(text);
    struct known_frame known = {.inlined = parsed.inlined};
    if (address >= FIRST_KERNEL_ADDRESS && span_first(parsed.module) == '[' &&
        !span_is(parsed.module, "[vsyscall]")) {
        const char *path = profile_text(reading->profile, reading_string(reading, parsed.module));
        known.module = profile_module(reading->profile, path, "", MODULE_KERNEL);
    } else {
        known.module = reading_module(reading, parsed.module, "");
    }
    if (parsed.symbol.length || !known.module) {
        struct frame frame = {.function = reading_function(reading, parsed.symbol, known.module)};
        known.frame = profile_frame(reading->profile, frame);
    }
    return known;
}

static struct error *push_frame(struct script *script, uint32_t text_id, uint64_t address)
{
    struct reading *reading = script->reading;
    struct known_frame known = script->known.items[text_id];
    if (!known.frame) {
        uint64_t *frame = map_slot(&script->nameless, hash_pair(known.module, address));
        if (!*frame)
            *frame = profile_frame(reading->profile, (struct frame){reading_nameless_function(
                                                         reading, known.module, address)});
        known.frame = (frame_id)*frame;
    }
    // perf also calls a function inlined when DWARF and the symbol table give it two names.
    if (script->last_was_inlined && address == script->last_address)
        text_stack_mark_inlined(&script->stack, reading);
    script->last_address = address;
    script->last_was_inlined = known.inlined;
    return text_stack_push(&script->stack, reading, known.frame);
}

static struct error *add_frame(struct script *script, struct span text, uint64_t address)
{
    uint32_t id = interner_add(&script->texts, text.text, text.length);
    if (id == script->known.count)
        VEC_PUSH(&script->known, learn_frame(script->reading, text, address));
    return push_frame(script, id, address);
}

/** With no stack, the place of a sample ends its header's line. */
static struct error *add_lone_frame(struct script *script)
{
    struct span text = {script->lone_frame.data, script->lone_frame.size}, before;
    uint64_t address;
    if (script->stack.frames.count || !text.length)
        return NULL;
    script_split_off_frame(text, 0, &before, &text);
    return script_take_address(&text, &address) ? add_frame(script, text, address) : NULL;
}

static struct error *end_sample(struct script *script)
{
    struct reading *reading = script->reading;
    if (!script->in_sample)
        return NULL;
    TRY(add_lone_frame(script));
    script->sample.stack = script->stack.frames.count ? text_stack_take(&script->stack, reading, 0)
                                                      : reading_root(reading, FRAME_NO_USER_STACK);
    if (!script->is_ignored)
        reading_add_sample(reading, script->sample);
    script->in_sample = script->last_was_inlined = false;
    return NULL;
}

static struct error *find_metric(struct script *script, struct span event, metric_id *metric)
{
    struct profile *profile = script->reading->profile;
    string_id name =
        reading_string(script->reading, event.length ? event : span_of(METRIC_SAMPLES));
    for (*metric = 0; *metric < profile->metrics.count; ++*metric)
        if (profile->metrics.items[*metric].name == name)
            return NULL;
    if (*metric == MAX_METRICS)
        return reading_error(script->reading, ERROR_LIMIT, "more than the limit of %d events",
                             MAX_METRICS);
    profile_metric(profile, profile_text(profile, name), UNIT_COUNT, 0);
    VEC_PUSH(&script->events, {.first_ns = UINT64_MAX});
    return NULL;
}

static struct error *start_sample(struct script *script, const struct script_header *header)
{
    struct reading *reading = script->reading;
    TRY(end_sample(script));
    script->in_sample = true;
    script->lone_frame.size = 0;
    script->is_ignored = span_starts_with(header->event, "PERF_RECORD_") ||
                         span_starts_with(header->rest, "PERF_RECORD_");
    struct span rest = header->rest;
    uint64_t lost;
    if (span_take_prefix(&rest, "PERF_RECORD_LOST lost") && span_to_u64(span_trim(rest), &lost))
        profile_add_to_counter(reading->profile, COUNTER_LOST, lost);
    if (script->is_ignored)
        return NULL;

    string_id comm = reading_string(reading, header->comm);
    struct thread thread = {header->pid, header->tid, comm, header->pid == header->tid ? comm : 0};
    script->sample = (struct sample){header->time_ns, .count = 1,
                                     .thread = profile_thread(reading->profile, thread)};
    TRY(find_metric(script,
                    header->event.length || !header->period ? header->event : span_of("events"),
                    &script->sample.metric));
    struct event *event = &script->events.items[script->sample.metric];
    script->sample.weight = event->period = header->period ? header->period : event->period;
    event->first_ns = MIN(event->first_ns, header->time_ns);
    event->last_ns = MAX(event->last_ns, header->time_ns);
    if (header->has_time) {
        script->first_ns = MIN(script->first_ns, header->time_ns);
        script->last_ns = MAX(script->last_ns, header->time_ns);
    }
    buffer_append(&script->lone_frame, header->rest.text, header->rest.length);
    return NULL;
}

/** With -F +srcline, each frame is followed by "FILE:LINE", or by "MODULE[ADDRESS]". */
static bool read_source_line(struct script *script, struct span line)
{
    struct span before, after;
    uint32_t number;
    if (span_starts_with(line, "ABI:"))
        return true; // registers, with -F +uregs
    if (!script->stack.frames.count)
        return false;
    script->last_was_inlined |= span_take_suffix(&line, " (inlined)");
    if (span_split(line, " (discriminator ", &before, &after))
        line = before;
    if (!span_take_line_number(&line, &number))
        return span_last(line) == ']' || span_is(line, "??:?");
    text_stack_set_line(&script->stack, script->reading, line, number);
    return true;
}

static void read_comment(struct reading *reading, struct span line)
{
    static const struct {
        const char *start, *fact;
    } facts[] = {
        {"# hostname : ", FACT_HOST},
        {"# os release : ", FACT_KERNEL},
        {"# cmdline : ", FACT_COMMAND},
    };
    for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
        if (span_take_prefix(&line, facts[i].start))
            profile_set_fact(reading->profile, facts[i].fact,
                             profile_text(reading->profile, reading_string(reading, line)));
}

static struct error *read_other_line(struct script *script, struct span line)
{
    if (script->in_sample)
        TRY(add_lone_frame(script));
    if (read_source_line(script, line))
        return NULL;
    reading_skip_line(script->reading, "it is neither a sample's header nor one of its frames");
    // It may be a damaged header, whose frames are not callers of the sample before it.
    return script->after_blank && script->stack.frames.count ? end_sample(script) : NULL;
}

static struct error *read_lone_line(struct script *script, struct span line)
{
    struct script_header header;
    struct span task, frame;
    if (!script_split_off_frame(line, script->reading->line_indent, &task, &frame))
        return read_other_line(script, line);
    script_parse_bare_header(task, &header);
    header.rest = frame;
    return start_sample(script, &header);
}

static struct error *read_bare_line(struct script *script, struct span line)
{
    struct script_header header = {0};
    uint64_t address;
    if (!line.length)
        return script->stack.frames.count ? end_sample(script) : NULL;
    bool is_header = !script->in_sample && !script->reading->line_indent;
    if (!is_header && script_take_address(&line, &address)) {
        if (!script->in_sample)
            TRY(start_sample(script, &header));
        return add_frame(script, line, address);
    }
    if (read_source_line(script, line))
        return NULL;
    script_parse_bare_header(line, &header);
    return start_sample(script, &header);
}

static struct error *read_line(struct script *script, struct span line)
{
    struct span text = line;
    uint64_t address;
    uint32_t id;
    bool is_indented = script->reading->line_indent > 0;
    script->has_indents |= is_indented;
    bool may_be_frame = script->in_sample && is_indented == script->has_indents &&
                        script_take_address(&text, &address);
    if (may_be_frame && interner_find(&script->texts, text.text, text.length, &id))
        return push_frame(script, id, address);

    // A thread may be called "dd" or "cafe", so this comes before a new frame is believed.
    struct script_header header;
    if (script_parse_header(line, &header) &&
        (header.has_time || !may_be_frame || !header.rest.length || !script->stack.frames.count))
        return start_sample(script, &header);
    if (line_is_filler(line))
        return NULL;
    return may_be_frame ? add_frame(script, text, address) : read_other_line(script, line);
}

/** Names each process for its main thread, or failing that for the first of its threads. */
static void name_processes(struct profile *profile)
{
    CLEANUP(map_deinit) struct map names = {0};
    VEC_EACH (thread, &profile->threads) {
        uint64_t *name = map_slot(&names, thread->pid);
        if (!*name || thread->process_name)
            *name = thread->name;
    }
    VEC_EACH (sample, &profile->samples) {
        struct thread thread = profile->threads.items[sample->thread];
        if (thread.process_name || !sample->thread)
            continue;
        thread.process_name = (string_id)*map_slot(&names, thread.pid);
        sample->thread = profile_thread(profile, thread);
    }
}

/** "cycles:u" that ends before "cycles" begins is one event, in two recordings put end to end. */
static void join_recordings(const struct script *script)
{
    struct profile *profile = script->reading->profile;
    const struct metric *metrics = profile->metrics.items;
    const struct event *events = script->events.items;
    metric_id new_ids[MAX_METRICS], count = 0;
    for (metric_id id = 0; id < script->events.count; id++) {
        bool goes_on = id && events[id - 1].last_ns < events[id].first_ns &&
                       metrics[id - 1].unit == metrics[id].unit &&
                       perf_names_are_alike(profile_text(profile, metrics[id - 1].name),
                                            profile_text(profile, metrics[id].name));
        new_ids[id] = goes_on ? count - 1 : count++;
    }
    perf_renumber_metrics(profile, new_ids);
}

static void finish(struct script *script)
{
    struct profile *profile = script->reading->profile;
    VEC_EACH (sample, &profile->samples) {
        sample->time_ns -= MIN(sample->time_ns, script->first_ns);
        if (!sample->weight)
            sample->weight = saturating_multiply(
                sample->count, MAX(script->events.items[sample->metric].period, 1));
    }
    profile->duration_ns = script->last_ns - MIN(script->first_ns, script->last_ns);
    for (metric_id id = 0; id < script->events.count; id++) {
        struct metric *metric = &profile->metrics.items[id];
        if (script->events.items[id].period &&
            perf_name_is_clock(profile_text(profile, metric->name)))
            metric->unit = profile_string(profile, UNIT_NANOSECONDS);
    }
    join_recordings(script);
    perf_shorten_metric_names(profile);
    name_processes(profile);
}

/** Folded stacks can look like a header, but they end in a count and no frame follows. */
static enum style style_of(struct span head)
{
    enum {
        LINES_TRIED = 200
    };
    bool after_header = false, has_bare_frame = false, has_lone_frame = false;
    for (int tried = 0; tried < LINES_TRIED && head.length;) {
        struct span raw = span_take_field(&head, '\n'), line = span_trim(raw), text = line;
        if (line_is_filler(line))
            continue;
        tried++;
        struct script_header header;
        uint64_t address;
        long double count;
        bool ends_in_count = span_to_real(span_take_last_word(&text), &count);
        text = line;
        bool is_header = script_parse_header(line, &header);
        if (is_header && header.has_time && (header.tid || !ends_in_count))
            return FULL_HEADERS;
        if (is_header && !ends_in_count && script_take_address(&header.rest, &address))
            return FULL_HEADERS;
        struct span task, frame;
        has_lone_frame |=
            tried == 1 && !ends_in_count && !is_header &&
            script_split_off_frame(line, (size_t)(line.text - raw.text), &task, &frame);
        bool is_frame = !is_header && script_take_address(&text, &address) && !ends_in_count;
        if (is_frame && after_header)
            return FULL_HEADERS;
        has_bare_frame |= is_frame && span_first(raw) == '\t' && text.length;
        after_header = is_header;
    }
    if (has_bare_frame)
        return BARE_HEADERS;
    return has_lone_frame ? BARE_LINES : NOT_PERF_SCRIPT;
}

static struct error *read_perf_script(struct reading *reading)
{
    CLEANUP(script_deinit) struct script script = {reading, .first_ns = UINT64_MAX};
    VEC_RESERVE(&script.events, MAX_METRICS);
    struct bytes head = stream_peek(reading->in, 0);
    script.style = style_of((struct span){(const char *)head.data, MIN(head.size, HEAD_SIZE)});
    for (struct span line; reading_next_line(reading, &line);) {
        if (span_starts_with(line, "# ") || span_is(line, "#"))
            read_comment(reading, line);
        else if (script.style == BARE_HEADERS)
            TRY(read_bare_line(&script, line));
        else if (line.length)
            TRY(script.style == BARE_LINES ? read_lone_line(&script, line)
                                           : read_line(&script, line));
        script.after_blank = !line.length;
    }
    TRY(end_sample(&script));
    finish(&script);
    return NULL;
}

static bool detect_perf_script(struct span head)
{
    return style_of(head) != NOT_PERF_SCRIPT;
}

const struct format_reader perf_script_reader = {"perf-script", detect_perf_script,
                                                 read_perf_script};
