/** Seeded random profiles, and a description of a profile that does not depend on its indices. */
#pragma once

#include <inttypes.h>

#include "base/buffer.h"
#include "base/random.h"
#include "profile/facts.h"
#include "profile/metric.h"

static inline string_id random_word(struct profile *profile, struct random *random,
                                    const char *stem, uint64_t choices)
{
    CLEANUP(free_p) char *word = xasprintf("%s%" PRIu64, stem, random_below(random, choices));
    return profile_string(profile, word);
}

/** An address always has the same names, as in a real module. */
static inline location_id random_location(struct profile *profile, struct random *random)
{
    enum {
        ADDRESSES = 40,
        FUNCTIONS = 12,
        MAX_INLINED = 3
    };
    uint64_t address = random_below(random, ADDRESSES);
    struct random names = {address};
    module_id module = profile_module(profile, "/bin/program", "abcd", MODULE_USER);
    frame_id frames[MAX_INLINED];
    size_t count = 1 + random_below(&names, MAX_INLINED);
    for (size_t i = 0; i < count; i++) {
        struct function function = {.name = random_word(profile, &names, "f", FUNCTIONS),
                                    .module = module};
        frames[i] =
            profile_frame(profile, (struct frame){.function = profile_function(profile, function),
                                                  .line = (uint32_t)address,
                                                  .inlined = i > 0});
    }
    if (!address)
        return profile_location_of(profile, frames, count);
    location_id location = profile_location_at(profile, module, address);
    profile_name_location(profile, location, frames, count);
    return location;
}

static inline void add_random_samples(struct profile *profile, struct random *random, size_t count)
{
    enum {
        MAX_DEPTH = 6,
        THREADS = 3,
        MAX_WEIGHT = 1000,
        DURATION_NS = 1000000
    };
    while (count--) {
        uint32_t tid = 1 + (uint32_t)random_below(random, THREADS);
        struct sample sample = {
            .time_ns = random_below(random, DURATION_NS),
            .weight = 1 + random_below(random, MAX_WEIGHT),
            .count = 1,
            .thread = profile_thread(profile, (struct thread){.pid = 1, .tid = tid}),
            .metric = profile_metric(profile, METRIC_CPU, UNIT_NANOSECONDS, 0),
        };
        string_id key = profile_string(profile, "kind");
        sample.labels = profile_labels_with(profile, 0, key, random_word(profile, random, "v", 2));
        for (uint64_t depth = 1 + random_below(random, MAX_DEPTH); depth--;)
            sample.stack = profile_stack(profile, sample.stack, random_location(profile, random));
        profile_add_sample(profile, sample);
    }
}

static inline struct profile *random_profile(uint64_t seed, size_t sample_count)
{
    struct profile *profile = profile_create();
    struct random random = {seed};
    add_random_samples(profile, &random, sample_count);
    return profile;
}

/** A sum over the samples of a hash of all that each one says. */
static inline uint64_t fingerprint(const struct profile *profile)
{
    uint64_t sum = 0;
    CLEANUP(vec_deinit) u32_vec frames = {0};
    VEC_EACH (sample, &profile->samples) {
        CLEANUP(buffer_deinit) struct buffer text = {0};
        buffer_printf(&text, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %u %s", sample->time_ns,
                      sample->weight, sample->count, profile->threads.items[sample->thread].tid,
                      profile_text(profile, profile_label_value(profile, sample->labels, "kind")));
        profile_stack_frames(profile, sample->stack, &frames);
        VEC_EACH (id, &frames) {
            struct frame frame = profile->frames.items[*id];
            buffer_printf(&text, ";%s:%u:%u", profile_function_name(profile, frame.function),
                          frame.line, frame.inlined);
        }
        sum += hash_bytes(text.data, text.size);
    }
    return sum;
}
