#include "cli/record_output.h"

#include "base/output_file.h"
#include "base/text.h"
#include "cli/output.h"
#include "profile/sonde_file.h"

struct record_output {
    const char *path;
    const struct output_format *format;
    struct output_file *file;
    struct sonde_writer *writer; // NULL for the other formats
    bool published;
    bool keep_timeline;

    // The rows that the writer has taken out of the profile.
    __typeof__((struct profile){0}.samples) samples;
    __typeof__((struct profile){0}.arcs) arcs;
    __typeof__((struct profile){0}.gauges) gauges;
    struct map sample_totals, arc_totals; // to a position in the above, plus one
};

struct error *record_output_open(const char *path, bool keep_timeline, struct record_output **out)
{
    if (text_equal(path, "-"))
        return error_hint(error_new(ERROR_USAGE, "a recording cannot go to standard output"),
                          "name a file with -o; `sonde export` can then print it");
    CLEANUP(record_output_destroy_p) struct record_output *output = xcalloc(1, sizeof(*output));
    output->path = path;
    output->keep_timeline = keep_timeline;
    TRY(output_choose_format(NULL, path, "sonde", &output->format));
    TRY(output_file_create(path, &output->file));
    if (text_equal(output->format->name, "sonde"))
        output->writer = sonde_writer_create(fileno(output_file_stream(output->file)));
    *out = TAKE(output);
    return NULL;
}

void record_output_destroy(struct record_output *output)
{
    if (!output)
        return;
    sonde_writer_destroy(output->writer);
    output_file_destroy(output->file);
    vec_deinit(&output->samples);
    vec_deinit(&output->arcs);
    vec_deinit(&output->gauges);
    map_deinit(&output->sample_totals);
    map_deinit(&output->arc_totals);
    free(output);
}

static void keep_sample(struct record_output *output, const struct profile *profile,
                        const struct sample *sample)
{
    if (output->keep_timeline || profile->metrics.items[sample->metric].flags & METRIC_SNAPSHOT) {
        VEC_PUSH(&output->samples, *sample);
        return;
    }
    uint64_t *position = map_slot(&output->sample_totals, pair_key(sample->stack, sample->metric));
    if (*position) {
        output->samples.items[*position - 1].weight += sample->weight;
        output->samples.items[*position - 1].count += sample->count;
    } else {
        VEC_PUSH(&output->samples, *sample);
        *position = output->samples.count;
    }
}

static void keep_arc(struct record_output *output, const struct arc *arc)
{
    uint64_t *position = map_slot(&output->arc_totals, pair_key(arc->caller, arc->callee));
    if (*position) {
        output->arcs.items[*position - 1].calls += arc->calls;
    } else {
        VEC_PUSH(&output->arcs, *arc);
        *position = output->arcs.count;
    }
}

static void keep_rows(struct record_output *output, const struct profile *profile)
{
    VEC_EACH (sample, &profile->samples)
        keep_sample(output, profile, sample);
    VEC_EACH (arc, &profile->arcs)
        keep_arc(output, arc);
    if (output->keep_timeline)
        VEC_EACH (point, &profile->gauges)
            VEC_PUSH(&output->gauges, *point);
}

#define SWAP(a, b)                    \
    do {                              \
        __typeof__(a) swapped_ = (a); \
        (a) = (b);                    \
        (b) = swapped_;               \
    } while (0)

static struct error *write_news(struct record_output *output, struct profile *profile, bool closing)
{
    keep_rows(output, profile);
    TRY(error_wrap(closing ? sonde_writer_finish(output->writer, profile)
                           : sonde_writer_append(output->writer, profile),
                   "cannot write %s", output->path));
    if (!output->published)
        TRY(output_file_publish(output->file));
    output->published = true;
    return NULL;
}

struct error *record_output_append(struct record_output *output, struct profile *profile)
{
    return output->writer ? write_news(output, profile, false) : NULL;
}

struct error *record_output_finish(struct record_output *output, struct profile *profile)
{
    if (output->writer) {
        TRY(write_news(output, profile, true));
        SWAP(profile->samples, output->samples);
        SWAP(profile->arcs, output->arcs);
        SWAP(profile->gauges, output->gauges);
    }
    profile_name_the_rest(profile);
    profile_keep_last_snapshots(profile);
    if (output->writer)
        return NULL;
    struct output_request request = {.profile = profile};
    TRY(profile_metric_view(profile, NULL, &request.options.metric));
    TRY(output_write_stream(output->format, &request, output_file_stream(output->file)));
    return output_file_publish(output->file);
}

bool record_output_is_profile(const struct record_output *output)
{
    return output->writer || text_equal(output->format->name, "pprof") ||
           text_equal(output->format->name, "folded") ||
           text_equal(output->format->name, "callgrind");
}
