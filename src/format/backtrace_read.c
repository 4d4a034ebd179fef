/**
 * Saved backtraces, each a sample of one thread. A debugger's log holds much else, such as local
 * variables and messages, so only a line that starts like a frame can be at fault.
 */
#include "format/backtrace_line.h"
#include "format/readers.h"
#include "format/text_stack.h"
#include "profile/metric.h"

struct backtraces {
    struct reading *reading;
    struct text_stack stack;
    struct thread process;
    u32_vec threads; // that share the stack
    uint32_t last_number;
    bool lists_lwps;
    bool lacks_place; // the last frame's line may go on
};

static void backtraces_deinit(struct backtraces *backtraces)
{
    text_stack_deinit(&backtraces->stack);
    vec_deinit(&backtraces->threads);
}

static void end_stack(struct backtraces *backtraces, bool truncated)
{
    struct reading *reading = backtraces->reading;
    if (!backtraces->stack.frames.count && !(truncated && backtraces->threads.count))
        return;
    stack_id root = truncated ? reading_root(reading, FRAME_TRUNCATED) : 0;
    struct sample sample = {.weight = 1, .count = 1};
    sample.stack = text_stack_take(&backtraces->stack, reading, root);
    sample.metric = profile_metric(reading->profile, METRIC_SAMPLES, UNIT_COUNT, 0);
    if (!backtraces->threads.count)
        VEC_PUSH(&backtraces->threads, profile_thread(reading->profile, backtraces->process));
    VEC_EACH (thread, &backtraces->threads) {
        sample.thread = *thread;
        reading_add_sample(reading, sample);
    }
    backtraces->threads.count = 0;
    backtraces->lacks_place = false;
}

static bool is_lone_frame(const struct backtraces *backtraces)
{
    return !backtraces->threads.count && backtraces->stack.frames.count == 1;
}

static struct error *add_frame(struct backtraces *backtraces, const struct backtrace_line *line)
{
    struct reading *reading = backtraces->reading;
    struct text_stack *stack = &backtraces->stack;
    module_id module = reading_module(reading, line->module, "");
    struct frame frame = {.function = reading_function(reading, line->function, module),
                          .file = reading_string(reading, line->file),
                          .line = line->line,
                          .inlined = line->is_inlined};
    frame_id id = profile_frame(reading->profile, frame);
    // On loading a core, gdb shows the current frame alone, and then again in the backtrace.
    if (!line->number && is_lone_frame(backtraces) && stack->frames.items[0] == id)
        stack->frames.count = 0;
    if (line->number != UINT32_MAX && line->number <= backtraces->last_number)
        end_stack(backtraces, false);
    backtraces->last_number = line->number;
    if (!stack->frames.count && line->number && line->number != UINT32_MAX) {
        reading_skip_line(reading, "its backtrace has no frame #0"); // as after `up` or `frame 3`
        return NULL;
    }
    if (line->holds_inlined)
        text_stack_mark_inlined(stack, reading);
    backtraces->lacks_place = !line->line && !module;
    return text_stack_push(stack, reading, id);
}

static void start_thread(struct backtraces *backtraces, struct span line, uint32_t tid,
                         struct span name)
{
    struct reading *reading = backtraces->reading;
    bool is_gdb = span_last(line) == ':';
    backtraces->lists_lwps = span_first(line) == '-';
    if (is_gdb && is_lone_frame(backtraces))
        backtraces->stack.frames.count = 0; // the current frame, which gdb shows on its own
    end_stack(backtraces, false);
    // Only Sonde lists several threads above one stack.
    if (is_gdb)
        backtraces->threads.count = 0;
    struct thread thread = backtraces->process;
    thread.tid = tid;
    thread.name = reading_string(reading, name);
    VEC_PUSH(&backtraces->threads, profile_thread(reading->profile, thread));
}

static bool tells_of_truncation(struct span line)
{
    return span_starts_with(line, FRAME_TRUNCATED) || span_starts_with(line, "Backtrace stopped") ||
           span_starts_with(line, "(More stack frames follow");
}

static struct error *read_line(struct backtraces *backtraces, struct span line)
{
    struct reading *reading = backtraces->reading;
    struct backtrace_line frame;
    struct span name, rest = line;
    uint32_t id;
    if (backtrace_parse_frame(line, &frame) ||
        (backtraces->lists_lwps && backtrace_parse_lwp_frame(line, &frame)))
        return add_frame(backtraces, &frame);
    if (backtrace_parse_thread(line, &id, &name)) {
        start_thread(backtraces, line, id, name);
    } else if (backtrace_parse_process(line, &id, &name)) {
        end_stack(backtraces, false);
        backtraces->process =
            (struct thread){.pid = id, .process_name = reading_string(reading, name)};
    } else if (tells_of_truncation(line)) {
        end_stack(backtraces, true);
    } else if (backtraces->last_number == UINT32_MAX && !line_is_filler(line) &&
               span_first(line) != '-') {
        end_stack(backtraces, false); // pstack's heading of the next process or thread
    } else if (backtraces->lacks_place && !span_contains(line, " = ") &&
               backtrace_take_place(&rest, &frame)) {
        text_stack_set_line(&backtraces->stack, reading, frame.file, frame.line);
        backtraces->lacks_place = false;
    } else if (span_take_prefix(&line, "#") && is_digit(span_first(line))) {
        reading_skip_line(reading, "it starts like a frame but is none");
    }
    return NULL;
}

static struct error *read_backtraces(struct reading *reading)
{
    CLEANUP(backtraces_deinit) struct backtraces backtraces = {reading};
    for (struct span line; reading_next_line(reading, &line);)
        TRY(read_line(&backtraces, line));
    end_stack(&backtraces, false);
    return NULL;
}

/** Folded stacks and comments can start like a frame, but frames do not end in a count. */
static bool is_sure_frame(struct span line, bool after_thread)
{
    struct backtrace_line frame;
    long double count;
    if (!backtrace_parse_frame(line, &frame))
        return false;
    if (frame.number == UINT32_MAX)
        return !span_contains(line, ";");
    return after_thread || ((frame.address || frame.line || frame.module.length) &&
                            !span_to_real(span_take_last_word(&line), &count));
}

static bool detect_backtraces(struct span head)
{
    bool after_thread = false;
    for (struct span line, name; head_next_line(&head, &line);) {
        uint32_t tid;
        bool is_thread = backtrace_parse_thread(line, &tid, &name);
        if (is_sure_frame(line, after_thread) || (is_thread && span_first(line) == '-'))
            return true;
        after_thread |= is_thread;
    }
    return false;
}

const struct format_reader backtrace_reader = {"backtrace", detect_backtraces, read_backtraces,
                                               .is_pasted = true};
