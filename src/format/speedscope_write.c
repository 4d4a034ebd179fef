/** Writes speedscope's JSON: a sampled profile for each thread, over one table of frames. */
#include <inttypes.h>

#include "base/text.h"
#include "format/writing.h"

struct speedscope {
    const struct profile *profile;
    const struct write_options *options;
    FILE *out;
    VEC(struct frame) shown; // frames, with no more in them than is written
    struct hash_index shown_index;
    u32_vec shown_ends; // by frame: its position plus one, or 0
    u32_vec frames;
};

static void speedscope_deinit(struct speedscope *speedscope)
{
    vec_deinit(&speedscope->shown);
    hash_index_deinit(&speedscope->shown_index);
    vec_deinit(&speedscope->shown_ends);
    vec_deinit(&speedscope->frames);
}

static uint32_t shown_position(struct speedscope *speedscope, frame_id id)
{
    uint32_t *end = &speedscope->shown_ends.items[id];
    if (!*end) {
        const struct frame *frame = &speedscope->profile->frames.items[id];
        const struct function *function = profile_frame_function(speedscope->profile, id);
        struct frame shown = {frame->function, function->file, function->line};
        if (speedscope->options->lines && frame->line)
            shown = (struct frame){frame->function, frame->file, frame->line};
        *end = VEC_INTERN(&speedscope->shown, &speedscope->shown_index, &shown) + 1;
    }
    return *end - 1;
}

static void write_stack(struct speedscope *speedscope, stack_id stack)
{
    profile_stack_frames(speedscope->profile, stack, &speedscope->frames);
    if (!stack)
        VEC_PUSH(&speedscope->frames, 0);
    for (size_t i = 0; i < speedscope->frames.count; i++)
        fprintf(speedscope->out, "%c%u", i ? ',' : '[',
                shown_position(speedscope, speedscope->frames.items[i]));
    fputc(']', speedscope->out);
}

static void write_thread(struct speedscope *speedscope, const struct sample *rows, size_t count)
{
    FILE *out = speedscope->out;
    const struct metric_view *metric = &speedscope->options->metric;
    const struct thread *thread = &speedscope->profile->threads.items[rows->thread];
    CLEANUP(buffer_deinit) struct buffer name = {0};
    append_task_name(&name, profile_text(speedscope->profile, thread->name), thread->tid,
                     metric->name);
    fputs("{\"type\":\"sampled\",\"name\":", out);
    write_json_string(buffer_text(&name), out);
    bool has_unit =
        text_equal(metric->unit, UNIT_NANOSECONDS) || text_equal(metric->unit, UNIT_BYTES);
    fprintf(out, ",\"unit\":\"%s\",\n\"samples\":[", has_unit ? metric->unit : "none");
    for (size_t i = 0; i < count; i++) {
        fputs(i ? "," : "", out);
        write_stack(speedscope, rows[i].stack);
    }
    fputs("],\n\"weights\":[", out);
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        fprintf(out, "%s%" PRIu64, i ? "," : "", rows[i].weight);
        total += rows[i].weight;
    }
    fprintf(out, "],\n\"startValue\":0,\"endValue\":%" PRIu64 "}", total);
}

static void write_frames(const struct speedscope *speedscope)
{
    const struct profile *profile = speedscope->profile;
    FILE *out = speedscope->out;
    VEC_EACH (frame, &speedscope->shown) {
        fputs(frame == speedscope->shown.items ? "{\"name\":" : ",\n{\"name\":", out);
        write_json_string(frame->function ? profile_function_name(profile, frame->function)
                                          : FRAME_NO_USER_STACK,
                          out);
        if (frame->file) {
            fputs(",\"file\":", out);
            write_json_string(profile_text(profile, frame->file), out);
        }
        if (frame->line)
            fprintf(out, ",\"line\":%u", frame->line);
        fputc('}', out);
    }
}

struct error *speedscope_write(const struct profile *profile, const struct write_options *options,
                               FILE *out)
{
    CLEANUP(speedscope_deinit) struct speedscope speedscope = {profile, options, out};
    VEC_RESIZE(&speedscope.shown_ends, profile->frames.count);
    CLEANUP(vec_deinit) sample_vec rows = {0};
    samples_by_thread(profile, &options->metric, &rows);

    fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n"
          "\"exporter\":\"sonde@" SONDE_VERSION "\",\"name\":",
          out);
    write_json_string(title_of_profile(profile), out);
    fputs(",\n\"profiles\":[", out);
    uint64_t heaviest = 0;
    size_t heaviest_index = 0;
    for (size_t first = 0, count, index = 0; first < rows.count; first += count, index++) {
        count = count_same_thread(&rows, first);
        fputs(first ? ",\n" : "", out);
        write_thread(&speedscope, rows.items + first, count);
        uint64_t weight = 0;
        for (size_t i = first; i < first + count; i++)
            weight += rows.items[i].weight;
        if (weight > heaviest) {
            heaviest = weight;
            heaviest_index = index;
        }
    }
    fprintf(out, "],\n\"activeProfileIndex\":%zu,\n\"shared\":{\"frames\":[", heaviest_index);
    write_frames(&speedscope);
    fputs("]}}\n", out);
    return NULL;
}
