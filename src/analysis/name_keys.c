#include "analysis/name_keys.h"

#include <string.h>

uint32_t *name_keys_of_frames(struct name_keys *keys, const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    uint32_t *of_frame = xcalloc(profile->frames.count, sizeof *of_frame);
    // Frame 0 comes first and has the empty name, which so takes NO_KEY.
    for (frame_id frame = 0; frame < profile->frames.count; frame++) {
        const char *name = profile_function_name(profile, profile->frames.items[frame].function);
        of_frame[frame] = interner_add(&keys->full_names, name, strlen(name));
    }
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
    vec_deinit(&keys->names);
    interner_deinit(&keys->shortened);
}
