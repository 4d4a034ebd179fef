/** Names for people: as short as they can be while different functions still read differently. */
#pragma once

#include "profile/profile.h"

struct names {
    string_vec of_function; // by function_id; as raw as the profile's, so escape them
    struct interner shortened;
};

/** Names every function that `profile` has now. The names last while both do. */
void names_init(struct names *names, const struct profile *profile, bool full_names);
void names_deinit(struct names *names);

/** The same for any list, in which names may repeat. `storage` keeps the short ones. */
void names_shorten(const char **list, size_t count, struct interner *storage);

/** True for the `module+0xOFFSET` of code that has no symbol. */
bool name_is_offset(const char *name);

/** True for FRAME_TRUNCATED and its like, which stand for no code. */
bool name_is_placeholder(const char *name);
