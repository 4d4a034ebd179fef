/**
 * Writes the Firefox Profiler's Gecko format, version 24. Its samples have no weights, so a row is
 * repeated once for each period that it weighs.
 */
#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "format/writing.h"

/** More would not open in a browser; past this, each sample stands for more. */
#define MAX_SAMPLES 2000000
#define MAX_SAMPLES_OF_EXACT_METRIC 100000

enum category {
    CATEGORY_USER,
    CATEGORY_KERNEL,
};

struct gecko_frame {
    uint32_t name, line, category;
};

struct gecko_stack {
    uint32_t prefix_end; // the caller's position plus one, or 0
    uint32_t frame;
};

/** Each thread has tables of its own. */
struct gecko_thread {
    const struct profile *profile;
    struct interner names;
    VEC(struct gecko_frame) frames;
    VEC(struct gecko_stack) stacks;
    struct hash_index frame_index, stack_index;
    struct map stack_ends; // by stack
    u32_vec pending;
};

struct pace {
    long double period; // the weight of a sample
    long double carry;
    double interval_ms;
};

static void gecko_thread_deinit(struct gecko_thread *thread)
{
    interner_deinit(&thread->names);
    vec_deinit(&thread->frames);
    vec_deinit(&thread->stacks);
    hash_index_deinit(&thread->frame_index);
    hash_index_deinit(&thread->stack_index);
    map_deinit(&thread->stack_ends);
    vec_deinit(&thread->pending);
}

static uint32_t add_call(struct gecko_thread *thread, uint32_t prefix_end, frame_id id)
{
    const struct profile *profile = thread->profile;
    const struct frame *source = &profile->frames.items[id];
    const char *name = id ? profile_function_name(profile, source->function) : FRAME_NO_USER_STACK;
    struct gecko_frame frame = {
        .name = interner_add(&thread->names, name, strlen(name)),
        .line = source->line,
        .category =
            profile_function_is_kernel(profile, source->function) ? CATEGORY_KERNEL : CATEGORY_USER,
    };
    struct gecko_stack stack = {prefix_end,
                                VEC_INTERN(&thread->frames, &thread->frame_index, &frame)};
    return VEC_INTERN(&thread->stacks, &thread->stack_index, &stack) + 1;
}

static uint32_t stack_position(struct gecko_thread *thread, stack_id stack)
{
    const struct profile *profile = thread->profile;
    if (!stack)
        return add_call(thread, 0, 0) - 1;
    for (; stack && !map_find(&thread->stack_ends, stack);
         stack = profile->stacks.items[stack].parent)
        VEC_PUSH(&thread->pending, stack);
    uint32_t end = (uint32_t)*map_slot(&thread->stack_ends, stack);
    while (thread->pending.count) {
        stack = thread->pending.items[--thread->pending.count];
        location_id location = profile->stacks.items[stack].location;
        for (uint32_t i = 0; i < profile->locations.items[location].frame_count; i++)
            end = add_call(thread, end, profile_location_frames(profile, location)[i]);
        *map_slot(&thread->stack_ends, stack) = end;
    }
    return end - 1;
}

static void write_samples(struct gecko_thread *thread, const struct sample *rows, size_t count,
                          struct pace *pace, FILE *out)
{
    fputs("\"samples\":{\"schema\":{\"stack\":0,\"time\":1,\"responsiveness\":2},\"data\":[", out);
    const char *separator = "";
    double next_ms = 0, last_ms = 0;
    for (size_t i = 0; i < count; i++) {
        long double exact = rows[i].weight / pace->period + pace->carry;
        uint64_t repeats = (uint64_t)fmaxl(roundl(exact), 0);
        pace->carry = exact - repeats;
        // Rows that share a time, or have none, are laid out one after another.
        if (!i || rows[i].time_ns != rows[i - 1].time_ns)
            next_ms = fmax(last_ms, (double)rows[i].time_ns / NS_PER_MS);
        for (; repeats; repeats--, separator = ",") {
            last_ms = next_ms;
            fprintf(out, "%s[%u,%.4f,0]", separator, stack_position(thread, rows[i].stack),
                    last_ms);
            next_ms += pace->interval_ms;
        }
    }
    fputs("]},\n", out);
}

/** Writes `value` less `base`, or null for 0. */
static void write_optional(uint32_t value, uint32_t base, FILE *out)
{
    if (value)
        fprintf(out, "%u", value - base);
    else
        fputs("null", out);
}

static void write_tables(const struct gecko_thread *thread, FILE *out)
{
    fputs("\"stackTable\":{\"schema\":{\"prefix\":0,\"frame\":1},\"data\":[", out);
    VEC_EACH (stack, &thread->stacks) {
        fputs(stack == thread->stacks.items ? "[" : ",[", out);
        write_optional(stack->prefix_end, 1, out);
        fprintf(out, ",%u]", stack->frame);
    }
    fputs("]},\n\"frameTable\":{\"schema\":{\"location\":0,\"relevantForJS\":1,\"innerWindowID\":2,"
          "\"implementation\":3,\"optimizations\":4,\"line\":5,\"column\":6,\"category\":7,"
          "\"subcategory\":8},\"data\":[",
          out);
    VEC_EACH (frame, &thread->frames) {
        fprintf(out, "%s[%u,false,0,null,null,", frame == thread->frames.items ? "" : ",",
                frame->name);
        write_optional(frame->line, 0, out);
        fprintf(out, ",null,%u,0]", frame->category);
    }
    fputs("]},\n\"stringTable\":[", out);
    VEC_EACH (name, &thread->names.strings) {
        fputs(name == thread->names.strings.items ? "" : ",", out);
        write_json_string(name->text, out);
    }
    fputc(']', out);
}

static void write_thread(const struct profile *profile, const struct sample *rows, size_t count,
                         struct pace *pace, FILE *out)
{
    const struct thread *task = &profile->threads.items[rows->thread];
    fputs("{\"name\":", out);
    write_json_string(task->name ? profile_text(profile, task->name) : "thread", out);
    fputs(",\"processName\":", out);
    write_json_string(task->process_name ? profile_text(profile, task->process_name)
                                         : title_of_profile(profile),
                      out);
    fprintf(out,
            ",\"processType\":\"default\",\"pid\":%u,\"tid\":%u,\"registerTime\":0,"
            "\"unregisterTime\":null,\n\"markers\":{\"schema\":{\"name\":0,\"startTime\":1,"
            "\"endTime\":2,\"phase\":3,\"category\":4,\"data\":5},\"data\":[]},\n",
            task->pid, task->tid);
    CLEANUP(gecko_thread_deinit) struct gecko_thread thread = {profile};
    write_samples(&thread, rows, count, pace, out);
    write_tables(&thread, out);
    fputc('}', out);
}

static struct pace choose_pace(const struct profile *profile, const struct metric_view *metric)
{
    // Waits are as long as they are, so time on a CPU sets the period of wall time.
    struct metric_view sampled = *metric;
    sampled.second = sampled.first;
    long double total = profile_total(profile, metric).value;
    long double most = metric->flags & METRIC_EXACT ? MAX_SAMPLES_OF_EXACT_METRIC : MAX_SAMPLES;
    struct pace pace = {fmaxl(mean_period(profile, &sampled), total / most), .interval_ms = 1};
    if (text_equal(metric->unit, UNIT_NANOSECONDS))
        pace.interval_ms = (double)(pace.period / NS_PER_MS);
    return pace;
}

struct error *firefox_write(const struct profile *profile, const struct write_options *options,
                            FILE *out)
{
    struct pace pace = choose_pace(profile, &options->metric);
    fputs("{\"meta\":{\"version\":24,\"product\":", out);
    write_json_string(title_of_profile(profile), out);
    fprintf(out,
            ",\"interval\":%.6f,\"startTime\":%" PRIu64 ",\"shutdownTime\":null,"
            "\"processType\":0,\"stackwalk\":1,\"debug\":0,\"gcpoison\":0,\"asyncstack\":0,"
            "\"presymbolicated\":true,\"markerSchema\":[],\n\"categories\":["
            "{\"name\":\"User\",\"color\":\"yellow\",\"subcategories\":[\"Other\"]},"
            "{\"name\":\"Kernel\",\"color\":\"orange\",\"subcategories\":[\"Other\"]},"
            "{\"name\":\"Other\",\"color\":\"grey\",\"subcategories\":[\"Other\"]}]},\n"
            "\"libs\":[],\"processes\":[],\"pausedRanges\":[],\"threads\":[",
            pace.interval_ms, (uint64_t)(profile->start_ns / NS_PER_MS));
    CLEANUP(vec_deinit) sample_vec rows = {0};
    samples_by_thread(profile, &options->metric, &rows);
    for (size_t first = 0, count; first < rows.count; first += count) {
        count = count_same_thread(&rows, first);
        fputs(first ? ",\n" : "\n", out);
        write_thread(profile, rows.items + first, count, &pace, out);
    }
    fputs("]}\n", out);
    return NULL;
}
