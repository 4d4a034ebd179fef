#include "profile/facts.h"

#include "base/text.h"

static struct fact *find_fact(const struct profile *profile, const char *key)
{
    VEC_EACH (fact, &profile->facts)
        if (text_equal(profile_text(profile, fact->key), key))
            return fact;
    return NULL;
}

void profile_set_fact(struct profile *profile, const char *key, const char *value)
{
    struct fact fact = {profile_string(profile, key), profile_string(profile, value)};
    struct fact *known = find_fact(profile, key);
    if (known)
        *known = fact;
    else if (profile->facts.count < MAX_STATEMENTS)
        VEC_PUSH(&profile->facts, fact);
}

const char *profile_fact(const struct profile *profile, const char *key)
{
    const struct fact *fact = find_fact(profile, key);
    return fact ? profile_text(profile, fact->value) : NULL;
}

static struct counter *find_counter(const struct profile *profile, const char *key)
{
    VEC_EACH (counter, &profile->counters)
        if (text_equal(profile_text(profile, counter->key), key))
            return counter;
    return NULL;
}

void profile_set_counter(struct profile *profile, const char *key, uint64_t value)
{
    value = MIN(value, (uint64_t)INT64_MAX);
    struct counter *known = find_counter(profile, key);
    if (known)
        known->value = value;
    else if (profile->counters.count < MAX_STATEMENTS)
        VEC_PUSH(&profile->counters, {profile_string(profile, key), value});
}

void profile_add_to_counter(struct profile *profile, const char *key, uint64_t amount)
{
    profile_set_counter(profile, key,
                        profile_counter(profile, key) + MIN(amount, (uint64_t)INT64_MAX));
}

uint64_t profile_counter(const struct profile *profile, const char *key)
{
    const struct counter *counter = find_counter(profile, key);
    return counter ? counter->value : 0;
}

void profile_warn(struct profile *profile, const char *format, ...)
{
    if (profile->warnings.count >= MAX_STATEMENTS)
        return;
    va_list args;
    va_start(args, format);
    CLEANUP(free_p) char *sentence = xvasprintf(format, args);
    va_end(args);
    string_id id = profile_string(profile, sentence);
    VEC_EACH (warning, &profile->warnings)
        if (*warning == id)
            return;
    VEC_PUSH(&profile->warnings, id);
}
