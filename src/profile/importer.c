#include "profile/importer.h"

#include <string.h>

void importer_init(struct importer *importer, struct profile *into, const struct profile *from)
{
    *importer = (struct importer){.into = into, .from = from};
}

void importer_deinit(struct importer *importer)
{
    u32_vec *tables[] = {&importer->strings, &importer->modules,   &importer->functions,
                         &importer->frames,  &importer->locations, &importer->stacks,
                         &importer->threads, &importer->labels,    &importer->pending};
    for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
        vec_deinit(tables[i]);
}

/** Where the translation of `id` is kept; it holds 0 until there is one. */
static uint32_t *translation(u32_vec *table, uint32_t id)
{
    if (id >= table->count)
        VEC_RESIZE(table, (size_t)id + 1);
    return &table->items[id];
}

string_id import_string(struct importer *importer, string_id id)
{
    string_id *known = translation(&importer->strings, id);
    if (id && !*known)
        *known = profile_string(importer->into, profile_text(importer->from, id));
    return *known;
}

module_id import_module(struct importer *importer, module_id id)
{
    module_id *known = translation(&importer->modules, id);
    if (!id || *known)
        return *known;
    struct module module = importer->from->modules.items[id];
    *known = profile_module(importer->into, profile_text(importer->from, module.path),
                            profile_text(importer->from, module.build_id), module.kind);
    uint32_t *naming = &importer->into->modules.items[*known].naming;
    *naming = MAX(*naming, module.naming);
    return *known;
}

function_id import_function(struct importer *importer, function_id id)
{
    function_id *known = translation(&importer->functions, id);
    if (!id || *known)
        return *known;
    struct function function = importer->from->functions.items[id];
    function.name = import_string(importer, function.name);
    function.linkage_name = import_string(importer, function.linkage_name);
    function.module = import_module(importer, function.module);
    function.file = import_string(importer, function.file);
    return *known = profile_function(importer->into, function);
}

frame_id import_frame(struct importer *importer, frame_id id)
{
    frame_id *known = translation(&importer->frames, id);
    if (!id || *known)
        return *known;
    struct frame frame = importer->from->frames.items[id];
    frame.function = import_function(importer, frame.function);
    frame.file = import_string(importer, frame.file);
    return *known = profile_frame(importer->into, frame);
}

/** Without a build ID, one path may be two builds, whose addresses mean different things. */
static bool names_conflict(const struct profile *into, location_id id, const u32_vec *frames)
{
    struct location known = into->locations.items[id];
    if (!known.frame_count || !frames->count || into->modules.items[known.module].build_id)
        return false;
    return known.frame_count != frames->count ||
           memcmp(profile_location_frames(into, id), frames->items,
                  frames->count * sizeof(frame_id)) != 0;
}

location_id import_location(struct importer *importer, location_id id)
{
    location_id *known = translation(&importer->locations, id);
    if (!id || *known)
        return *known;
    struct profile *into = importer->into;
    struct location location = importer->from->locations.items[id];
    CLEANUP(vec_deinit) u32_vec frames = {0};
    for (uint32_t i = 0; i < location.frame_count; i++)
        VEC_PUSH(&frames, import_frame(importer, profile_location_frames(importer->from, id)[i]));
    if (!location.address && frames.count)
        return *known = profile_location_of(into, frames.items, frames.count);
    module_id module = import_module(importer, location.module);
    *known = profile_location_at(into, module, location.address);
    if (names_conflict(into, *known, &frames))
        return *known = profile_location_of(into, frames.items, frames.count);
    uint32_t naming = importer->from->modules.items[location.module].naming;
    if (!into->locations.items[*known].frame_count || naming >= into->modules.items[module].naming)
        profile_name_location(into, *known, frames.items, frames.count);
    return *known;
}

stack_id import_stack(struct importer *importer, stack_id id)
{
    const struct stack_node *nodes = importer->from->stacks.items;
    for (; id && !*translation(&importer->stacks, id); id = nodes[id].parent)
        VEC_PUSH(&importer->pending, id);
    stack_id stack = *translation(&importer->stacks, id);
    while (importer->pending.count) {
        id = importer->pending.items[--importer->pending.count];
        stack = profile_stack(importer->into, stack, import_location(importer, nodes[id].location));
        importer->stacks.items[id] = stack;
    }
    return stack;
}

thread_id import_thread(struct importer *importer, thread_id id)
{
    thread_id *known = translation(&importer->threads, id);
    if (!id || *known)
        return *known;
    struct thread thread = importer->from->threads.items[id];
    thread.name = import_string(importer, thread.name);
    thread.process_name = import_string(importer, thread.process_name);
    return *known = profile_thread(importer->into, thread);
}

labels_id import_labels(struct importer *importer, labels_id id)
{
    const struct label_node *nodes = importer->from->labels.items;
    for (; id && !*translation(&importer->labels, id); id = nodes[id].parent)
        VEC_PUSH(&importer->pending, id);
    labels_id labels = *translation(&importer->labels, id);
    while (importer->pending.count) {
        id = importer->pending.items[--importer->pending.count];
        string_id key = import_string(importer, nodes[id].key);
        string_id value = import_string(importer, nodes[id].value);
        labels = profile_labels_with(importer->into, labels, key, value);
        importer->labels.items[id] = labels;
    }
    return labels;
}

metric_id import_metric(struct importer *importer, metric_id id)
{
    struct metric metric = importer->from->metrics.items[id];
    return profile_metric(importer->into, profile_text(importer->from, metric.name),
                          profile_text(importer->from, metric.unit), metric.flags);
}

struct sample import_sample(struct importer *importer, struct sample sample)
{
    sample.stack = import_stack(importer, sample.stack);
    sample.thread = import_thread(importer, sample.thread);
    sample.labels = import_labels(importer, sample.labels);
    sample.metric = import_metric(importer, sample.metric);
    return sample;
}
