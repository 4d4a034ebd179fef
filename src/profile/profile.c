#include "profile/profile.h"

#include <inttypes.h>

#include "base/text.h"

struct profile *profile_create(void)
{
    struct profile *profile = xcalloc(1, sizeof(*profile));
    profile_string(profile, "");
    profile_module(profile, "", "", MODULE_USER);
    profile_function(profile, (struct function){0});
    profile_frame(profile, (struct frame){0});
    profile_thread(profile, (struct thread){0});
    VEC_RESIZE(&profile->locations, 1);
    VEC_RESIZE(&profile->location_frames, 0);
    VEC_RESIZE(&profile->stacks, 1);
    VEC_RESIZE(&profile->labels, 1);
    return profile;
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    void *tables[] = {
        &profile->modules,   &profile->functions,       &profile->frames,
        &profile->locations, &profile->stacks,          &profile->threads,
        &profile->labels,    &profile->metrics,         &profile->samples,
        &profile->arcs,      &profile->gauges,          &profile->facts,
        &profile->counters,  &profile->location_frames, &profile->source_lines,
        &profile->warnings,  &profile->named_locations,
    };
    for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
        vec_deinit(tables[i]);
    struct hash_index *indexes[] = {
        &profile->index.modules,   &profile->index.functions, &profile->index.frames,
        &profile->index.addresses, &profile->index.chains,    &profile->index.stacks,
        &profile->index.threads,   &profile->index.labels,
    };
    for (size_t i = 0; i < ARRAY_SIZE(indexes); i++)
        hash_index_deinit(indexes[i]);
    map_deinit(&profile->index.source_lines);
    interner_deinit(&profile->strings);
    free(profile);
}

string_id profile_string(struct profile *profile, const char *text)
{
    return text ? interner_add(&profile->strings, text, strlen(text)) : 0;
}

string_id profile_string_n(struct profile *profile, const char *text, size_t length)
{
    return length ? interner_add(&profile->strings, text, strnlen(text, length)) : 0;
}

module_id profile_module(struct profile *profile, const char *path, const char *build_id,
                         enum module_kind kind)
{
    struct module module = {.path = profile_string(profile, path),
                            .build_id = profile_string(profile, build_id),
                            .kind = kind};
    uint64_t hash = hash_pair(module.path, module.build_id);
    struct hash_probe probe = hash_index_probe(&profile->index.modules, hash);
    for (module_id id; hash_probe_next(&probe, &id);) {
        const struct module *known = &profile->modules.items[id];
        if (known->path == module.path && known->build_id == module.build_id &&
            known->kind == module.kind)
            return id;
    }
    module_id id = (module_id)profile->modules.count;
    hash_index_add(&profile->index.modules, hash, id);
    VEC_PUSH(&profile->modules, module);
    return id;
}

function_id profile_function(struct profile *profile, struct function function)
{
    if (function.linkage_name == function.name)
        function.linkage_name = 0;
    return VEC_INTERN(&profile->functions, &profile->index.functions, &function);
}

frame_id profile_frame(struct profile *profile, struct frame frame)
{
    return VEC_INTERN(&profile->frames, &profile->index.frames, &frame);
}

thread_id profile_thread(struct profile *profile, struct thread thread)
{
    return VEC_INTERN(&profile->threads, &profile->index.threads, &thread);
}

static location_id add_location(struct profile *profile, struct hash_index *index, uint64_t hash,
                                struct location location)
{
    location_id id = (location_id)profile->locations.count;
    hash_index_add(index, hash, id);
    VEC_PUSH(&profile->locations, location);
    return id;
}

location_id profile_location_at(struct profile *profile, module_id module, uint64_t address)
{
    uint64_t hash = hash_pair(module, address);
    struct hash_probe probe = hash_index_probe(&profile->index.addresses, hash);
    for (location_id id; hash_probe_next(&probe, &id);) {
        const struct location *known = &profile->locations.items[id];
        if (known->address == address && known->module == module)
            return id;
    }
    return add_location(profile, &profile->index.addresses, hash,
                        (struct location){.address = address, .module = module});
}

static bool has_frames(const struct profile *profile, location_id id, const frame_id *frames,
                       size_t count)
{
    return profile->locations.items[id].frame_count == count &&
           memcmp(profile_location_frames(profile, id), frames, count * sizeof(*frames)) == 0;
}

void profile_name_location(struct profile *profile, location_id location, const frame_id *frames,
                           size_t count)
{
    if (!count || has_frames(profile, location, frames, count))
        return;
    // Copied first, since `frames` may point into the table that is about to grow.
    CLEANUP(free_p) frame_id *copy = xmemdup(frames, count * sizeof(*frames));
    profile->locations.items[location].first_frame = (uint32_t)profile->location_frames.count;
    profile->locations.items[location].frame_count = (uint32_t)count;
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(&profile->location_frames, copy[i]);
    VEC_PUSH(&profile->named_locations, location);
}

static frame_id bare_frame(struct profile *profile, module_id module, const char *name)
{
    struct function function = {.name = profile_string(profile, name), .module = module};
    return profile_frame(profile, (struct frame){.function = profile_function(profile, function)});
}

void profile_name_the_rest(struct profile *profile)
{
    for (location_id id = 1; id < profile->locations.count; id++) {
        struct location location = profile->locations.items[id];
        if (location.frame_count)
            continue;
        const char *path = profile_text(profile, profile->modules.items[location.module].path);
        CLEANUP(free_p)
        char *name =
            xasprintf("%s%s0x%" PRIx64, path_basename(path), *path ? "+" : "", location.address);
        frame_id frame = bare_frame(profile, location.module, name);
        profile_name_location(profile, id, &frame, 1);
    }
}

location_id profile_location_of(struct profile *profile, const frame_id *frames, size_t count)
{
    uint64_t hash = hash_bytes(frames, count * sizeof(*frames));
    struct hash_probe probe = hash_index_probe(&profile->index.chains, hash);
    for (location_id id; hash_probe_next(&probe, &id);)
        if (has_frames(profile, id, frames, count))
            return id;
    struct location location = {.module = profile_frame_function(profile, frames[0])->module};
    location_id id = add_location(profile, &profile->index.chains, hash, location);
    profile_name_location(profile, id, frames, count);
    return id;
}

location_id profile_location_named(struct profile *profile, module_id module, const char *name)
{
    frame_id frame = bare_frame(profile, module, name);
    return profile_location_of(profile, &frame, 1);
}

static bool is_call(struct stack_node node, stack_id parent, location_id location)
{
    return node.parent == parent && node.location == location;
}

stack_id profile_stack(struct profile *profile, stack_id parent, location_id location)
{
    // Most nodes directly follow their parent. Those are found there, and stay out of the index.
    stack_id next = parent + 1, added = (stack_id)profile->stacks.count;
    if (next < added) {
        if (is_call(profile->stacks.items[next], parent, location))
            return next;
        uint64_t hash = hash_pair(parent, location);
        struct hash_probe probe = hash_index_probe(&profile->index.stacks, hash);
        for (stack_id id; hash_probe_next(&probe, &id);)
            if (is_call(profile->stacks.items[id], parent, location))
                return id;
        hash_index_add(&profile->index.stacks, hash, added);
    }
    VEC_PUSH(&profile->stacks, {.parent = parent, .location = location});
    return added;
}

void profile_stack_frames(const struct profile *profile, stack_id stack, u32_vec *frames)
{
    size_t end = 0;
    for (stack_id at = stack; at; at = profile->stacks.items[at].parent)
        end += profile->locations.items[profile->stacks.items[at].location].frame_count;
    VEC_RESERVE(frames, end);
    frames->count = end;
    for (stack_id at = stack; at; at = profile->stacks.items[at].parent) {
        location_id location = profile->stacks.items[at].location;
        const frame_id *chain = profile_location_frames(profile, location);
        for (uint32_t i = profile->locations.items[location].frame_count; i--;)
            frames->items[--end] = chain[i];
    }
}

static labels_id append_label(struct profile *profile, labels_id parent, struct label_node node)
{
    node.parent = parent;
    return VEC_INTERN(&profile->labels, &profile->index.labels, &node);
}

labels_id profile_labels_with(struct profile *profile, labels_id labels, string_id key,
                              string_id value)
{
    CLEANUP(vec_deinit) VEC(struct label_node) later = {0};
    while (labels && profile->labels.items[labels].key >= key) {
        struct label_node node = profile->labels.items[labels];
        if (node.key != key)
            VEC_PUSH(&later, node);
        labels = node.parent;
    }
    if (value)
        labels = append_label(profile, labels, (struct label_node){.key = key, .value = value});
    while (later.count)
        labels = append_label(profile, labels, later.items[--later.count]);
    return labels;
}

string_id profile_label_value(const struct profile *profile, labels_id labels, const char *key)
{
    for (; labels; labels = profile->labels.items[labels].parent)
        if (text_equal(profile_text(profile, profile->labels.items[labels].key), key))
            return profile->labels.items[labels].value;
    return 0;
}

metric_id profile_metric(struct profile *profile, const char *name, const char *unit,
                         uint32_t flags)
{
    string_id name_id = profile_string(profile, name);
    for (metric_id id = 0; id < profile->metrics.count; id++)
        if (profile->metrics.items[id].name == name_id)
            return id;
    VEC_PUSH(&profile->metrics,
             {.name = name_id, .unit = profile_string(profile, unit), .flags = flags});
    return (metric_id)profile->metrics.count - 1;
}

void profile_set_source_line(struct profile *profile, string_id file, uint32_t line, string_id text)
{
    uint64_t *position_plus_one = map_slot(&profile->index.source_lines, pair_key(file, line));
    if (*position_plus_one)
        return;
    VEC_PUSH(&profile->source_lines, {.file = file, .line = line, .text = text});
    *position_plus_one = profile->source_lines.count;
}

const char *profile_source_line(const struct profile *profile, string_id file, uint32_t line)
{
    const uint64_t *position_plus_one =
        map_find(&profile->index.source_lines, pair_key(file, line));
    if (!position_plus_one)
        return NULL;
    return profile_text(profile, profile->source_lines.items[*position_plus_one - 1].text);
}
