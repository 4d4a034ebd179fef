#include "fleet/agent/upload.h"

#include "base/text.h"
#include "fleet/agent/cgroup_labels.h"
#include "fleet/api.h"
#include "fleet/store/batch.h"
#include "profile/facts.h"
#include "profile/merge.h"

#define SERVICE_SUFFIX ".service"
#define OTHER_SERVICE "[other]"
#define LEFT_OUT UINT64_MAX

/** Past the first, new sets of thread labels are dropped; past the second, new workloads too. */
enum {
    MAX_DETAILED_SETS = MAX_BATCH_SERIES / 4,
    MAX_SETS = MAX_BATCH_SERIES / 3,
};

struct builder {
    const struct upload_options *options;
    struct importer importer;
    struct map known; // by thread and labels of the recording: labels_id plus one, or LEFT_OUT
    struct map sets;  // the labels_ids in use
    struct arena text;
};

/** A unit's name says more than that of its program, unless it only holds containers or logins. */
static const char *service_of(const struct session_process *process, const label_vec *labels,
                              struct arena *text)
{
    const char *unit = labels_get(labels, LABEL_UNIT);
    if (text_ends_with(unit, SERVICE_SUFFIX) && !text_starts_with(unit, "user@") &&
        !*labels_get(labels, LABEL_CONTAINER))
        return arena_copy_text(text, unit,
                               MIN(strcspn(unit, "@"), strlen(unit) - strlen(SERVICE_SUFFIX)));
    if (*process->executable)
        return path_basename(process->executable);
    // Kernel threads number themselves after a slash, as in kworker/3:1.
    return arena_copy_text(text, process->name, strcspn(process->name, "/"));
}

static void add_workload_labels(const struct session_process *process, struct arena *text,
                                label_vec *labels)
{
    cgroup_labels(process->cgroup, text, labels);
    labels_set(labels, LABEL_EXECUTABLE, process->executable);
    const char *service = service_of(process, labels, text);
    labels_set(labels, LABEL_SERVICE, *service ? service : OTHER_SERVICE);
}

static void add_thread_labels(struct builder *builder, labels_id id, label_vec *labels)
{
    const struct profile *recording = builder->importer.from;
    size_t room = MAX_LABELS - builder->options->labels.count;
    for (; id && labels->count < room; id = recording->labels.items[id].parent) {
        const struct label_node *node = &recording->labels.items[id];
        const char *key = label_key_from(&builder->text, profile_text(recording, node->key));
        if (*key && strlen(key) <= MAX_LABEL_KEY_LENGTH && !*labels_get(labels, key))
            labels_set(labels, key, profile_text(recording, node->value));
    }
}

/** False if that would make more than `max_sets`. */
static bool use_set(struct builder *builder, const label_vec *labels, size_t max_sets,
                    labels_id *id)
{
    struct profile *upload = builder->importer.into;
    *id = 0;
    VEC_EACH (label, labels)
        *id = profile_labels_with(
            upload, *id, profile_string(upload, label->key),
            profile_string_n(upload, label->value, strnlen(label->value, MAX_LABEL_VALUE_LENGTH)));
    if (!map_find(&builder->sets, *id) && builder->sets.entries.count >= max_sets)
        return false;
    map_slot(&builder->sets, *id);
    return true;
}

static uint64_t label_sample(struct builder *builder, const struct sample *sample)
{
    const struct profile *recording = builder->importer.from;
    const struct upload_options *options = builder->options;
    struct session_process process;
    if (!options->choose(options->context, recording, &recording->threads.items[sample->thread],
                         &process))
        return LEFT_OUT;
    CLEANUP(vec_deinit) label_vec workload = {0}, detailed = {0}, other = {0};
    add_workload_labels(&process, &builder->text, &workload);
    VEC_EACH (label, &workload)
        VEC_PUSH(&detailed, *label);
    add_thread_labels(builder, sample->labels, &detailed);
    labels_set(&other, LABEL_SERVICE, OTHER_SERVICE);
    labels_id id = 0;
    if (!use_set(builder, &detailed, MAX_DETAILED_SETS, &id) &&
        !use_set(builder, &workload, MAX_SETS, &id))
        use_set(builder, &other, SIZE_MAX, &id);
    return (uint64_t)id + 1;
}

static void add_samples(struct builder *builder)
{
    struct importer *importer = &builder->importer;
    VEC_EACH (sample, &importer->from->samples) {
        uint64_t *labels = map_slot(&builder->known, pair_key(sample->thread, sample->labels));
        if (!*labels)
            *labels = label_sample(builder, sample);
        if (*labels == LEFT_OUT)
            continue;
        profile_add_sample(importer->into,
                           (struct sample){.weight = sample->weight,
                                           .count = sample->count,
                                           .stack = import_stack(importer, sample->stack),
                                           .labels = (labels_id)(*labels - 1),
                                           .metric = import_metric(importer, sample->metric)});
    }
    profile_sum_samples(importer->into);
}

struct profile *upload_build(const struct profile *recording, const struct upload_options *options)
{
    struct profile *upload = profile_create();
    struct builder builder = {.options = options};
    importer_init(&builder.importer, upload, recording);
    add_samples(&builder);
    importer_deinit(&builder.importer);
    map_deinit(&builder.known);
    map_deinit(&builder.sets);
    arena_deinit(&builder.text);

    CLEANUP(buffer_deinit) struct buffer labels = {0};
    labels_format(&options->labels, &labels);
    profile_set_fact(upload, FACT_LABELS, buffer_text(&labels));
    profile_set_counter(upload, COUNTER_LOST, profile_counter(recording, COUNTER_LOST));
    return upload;
}
