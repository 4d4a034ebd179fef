#include "analysis/name_keys.h"

#include "analysis/names.h"
#include "analysis/short_name.h"
#include "base/text.h"

static bool has_parameters(const char *name)
{
    CLEANUP(free_p) char *with = xstrdup(name);
    CLEANUP(free_p) char *without = xstrdup(name);
    short_name(name, NAME_PARAMETERS, with);
    short_name(name, NAME_BARE, without);
    return !text_equal(with, without);
}

static uint32_t stem_of(struct name_keys *keys, const char *name)
{
    CLEANUP(free_p) char *stem = xstrdup(name);
    short_name(name, NAME_TEMPLATE_ARGUMENTS, stem);
    return interner_add(&keys->stems, stem, strlen(stem));
}

// `taken` holds the keys that this profile's other names have.
static uint32_t key_for_new_name(struct name_keys *keys, const char *name, const struct map *taken)
{
    uint32_t stem = stem_of(keys, name);
    bool is_new_stem = stem == keys->key_of_stem.count;
    VEC_RESIZE(&keys->key_of_stem, keys->stems.strings.count);
    uint32_t twin = keys->key_of_stem.items[stem];
    if (twin && !map_find(taken, twin) &&
        has_parameters(name) != has_parameters(interner_text(&keys->full_names, twin)))
        return twin;
    uint32_t key = interner_add(&keys->full_names, name, strlen(name));
    keys->key_of_stem.items[stem] = is_new_stem ? key : 0;
    return key;
}

uint32_t *name_keys_of_frames(struct name_keys *keys, const struct profile *profile)
{
    interner_add(&keys->full_names, "", 0);
    CLEANUP(free_p) uint32_t *of_name = xcalloc(profile->strings.strings.count, sizeof *of_name);
    CLEANUP(map_deinit) struct map taken = {0};
    VEC_EACH (function, &profile->functions) {
        const char *name = profile_text(profile, function->name);
        if (interner_find(&keys->full_names, name, strlen(name), &of_name[function->name]))
            map_slot(&taken, of_name[function->name]);
    }
    VEC_EACH (function, &profile->functions) {
        uint32_t *key = &of_name[function->name];
        if (function->name && !*key)
            *key = key_for_new_name(keys, profile_text(profile, function->name), &taken);
        map_slot(&taken, *key);
    }
    uint32_t *of_frame = xcalloc(profile->frames.count, sizeof *of_frame);
    for (frame_id frame = 1; frame < profile->frames.count; frame++)
        of_frame[frame] = of_name[profile_frame_function(profile, frame)->name];
    return of_frame;
}

void name_keys_finish(struct name_keys *keys, bool full_names)
{
    VEC_EACH (name, &keys->full_names.strings)
        VEC_PUSH(&keys->names, name->text);
    if (!full_names)
        names_shorten(keys->names.items, keys->names.count, &keys->shortened);
}

void name_keys_deinit(struct name_keys *keys)
{
    interner_deinit(&keys->full_names);
    interner_deinit(&keys->stems);
    vec_deinit(&keys->key_of_stem);
    vec_deinit(&keys->names);
    interner_deinit(&keys->shortened);
}
