#include "fleet/server/stack_loader.h"

#include "base/text.h"
#include "fleet/store/location.h"

#define NOT_LOADED UINT64_MAX

struct stored_stack {
    uint64_t key;
    size_t first_frame; // in `frames`, leaf first
    size_t depth;
};

struct loader {
    struct profile *profile;
    struct map *stacks;
    struct map locations; // stored key to location_id
    VEC(struct stored_stack) stored;
    u32_vec frames; // positions in `locations`
};

static void loader_deinit(struct loader *loader)
{
    map_deinit(&loader->locations);
    vec_deinit(&loader->stored);
    vec_deinit(&loader->frames);
}

static struct error *missing(void)
{
    return error_new(ERROR_SYSTEM, "a stored stack is missing or damaged");
}

static struct error *take_stack(void *context, uint64_t key, struct bytes body)
{
    struct loader *loader = context;
    uint64_t *state = map_find(loader->stacks, key);
    if (!state || *state != NOT_LOADED)
        return NULL;
    *state = 0;
    struct stored_stack stack = {.key = key, .first_frame = loader->frames.count};
    struct cursor in = cursor_over(body.data, body.size);
    for (; cursor_left(&in); stack.depth++) {
        if (loader->frames.count == MAX_QUERY_FRAMES)
            return error_hint(error_new(ERROR_LIMIT, "the answer has more than %s frames",
                                        format_count(MAX_QUERY_FRAMES).text),
                              "narrow the selector or the range");
        // Until it is loaded, a location's value is its own position, plus one.
        uint64_t *number = map_slot(&loader->locations, cursor_uleb128(&in));
        if (!*number)
            *number = loader->locations.entries.count;
        VEC_PUSH(&loader->frames, (uint32_t)*number - 1);
    }
    VEC_PUSH(&loader->stored, stack);
    return in.failed ? missing() : NULL;
}

static struct error *take_location(void *context, uint64_t key, struct bytes body)
{
    struct loader *loader = context;
    uint64_t *location = map_find(&loader->locations, key);
    if (!location || *location != NOT_LOADED)
        return NULL;
    *location = location_decode(loader->profile, body);
    return *location ? NULL : missing();
}

/** Has the sink give a value to every key of `wanted`. */
static struct error *load_all(const struct match *match, enum entry_kind kind, struct map *wanted,
                              struct entry_sink sink)
{
    CLEANUP(vec_deinit) u64_vec keys = {0};
    VEC_EACH (entry, &wanted->entries) {
        entry->value = NOT_LOADED;
        VEC_PUSH(&keys, entry->key);
    }
    VEC_SORT(&keys, compare_u64);
    TRY(match->store->ops->load(match->store, &match->scope, kind, &keys, sink));
    VEC_EACH (entry, &wanted->entries)
        if (entry->value == NOT_LOADED)
            return missing();
    return NULL;
}

struct error *load_stacks(const struct match *match, struct profile *profile, struct map *stacks)
{
    CLEANUP(loader_deinit) struct loader loader = {.profile = profile, .stacks = stacks};
    TRY(load_all(match, ENTRY_STACK, stacks, (struct entry_sink){take_stack, &loader}));
    TRY(load_all(match, ENTRY_LOCATION, &loader.locations,
                 (struct entry_sink){take_location, &loader}));
    VEC_EACH (stored, &loader.stored) {
        stack_id stack = 0;
        for (size_t i = stored->depth; i--;) {
            uint32_t position = loader.frames.items[stored->first_frame + i];
            stack = profile_stack(profile, stack,
                                  (location_id)loader.locations.entries.items[position].value);
        }
        *map_slot(stacks, stored->key) = stack;
    }
    return NULL;
}
