#include "analysis/names.h"

#include "analysis/short_name.h"
#include "base/text.h"

struct pending_name {
    size_t position;    // in the list
    uint32_t candidate; // in the storage
};

/** Who has asked for a short name. */
struct claim {
    const char *full_name;
    bool contested;
};

typedef VEC(struct pending_name) pending_vec;
typedef VEC(struct claim) claim_vec;

static void claim_names(const char **list, enum name_detail detail, pending_vec *pending,
                        struct interner *storage, claim_vec *claims)
{
    CLEANUP(buffer_deinit) struct buffer scratch = {0};
    VEC_EACH (name, pending) {
        const char *full_name = list[name->position];
        char *candidate = buffer_reserve(&scratch, strlen(full_name) + 1);
        short_name(full_name, detail, candidate);
        name->candidate = interner_add(storage, candidate, strlen(candidate));
        VEC_RESIZE(claims, storage->strings.count);
        struct claim *claim = &claims->items[name->candidate];
        if (!claim->full_name)
            claim->full_name = full_name;
        claim->contested |= !text_equal(claim->full_name, full_name);
    }
}

void names_shorten(const char **list, size_t count, struct interner *storage)
{
    static const enum name_detail attempts[] = {NAME_BARE, NAME_PARAMETERS, NAME_TEMPLATE_ARGUMENTS,
                                                NAME_PARAMETERS | NAME_TEMPLATE_ARGUMENTS};
    CLEANUP(vec_deinit) pending_vec pending = {0};
    CLEANUP(vec_deinit) claim_vec claims = {0};
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(&pending, (struct pending_name){.position = i});

    for (size_t attempt = 0; attempt < ARRAY_SIZE(attempts); attempt++) {
        claim_names(list, attempts[attempt], &pending, storage, &claims);
        size_t left = 0;
        VEC_EACH (name, &pending) {
            if (claims.items[name->candidate].contested)
                pending.items[left++] = *name;
            else
                list[name->position] = interner_text(storage, name->candidate);
        }
        pending.count = left;
    }
}

void names_init(struct names *names, const struct profile *profile, bool full_names)
{
    *names = (struct names){0};
    VEC_EACH (function, &profile->functions)
        VEC_PUSH(&names->of_function, profile_text(profile, function->name));
    if (!full_names)
        names_shorten(names->of_function.items, names->of_function.count, &names->shortened);
}

void names_deinit(struct names *names)
{
    vec_deinit(&names->of_function);
    interner_deinit(&names->shortened);
}

bool name_is_offset(const char *name)
{
    const char *plus = strrchr(name, '+');
    const char *number = plus ? plus + 1 : name;
    if (!text_starts_with(number, "0x"))
        return false;
    number += strlen("0x");
    return number[strspn(number, "0123456789abcdef")] == '\0';
}

bool name_is_placeholder(const char *name)
{
    return text_equal(name, FRAME_TRUNCATED) || text_equal(name, FRAME_NO_USER_STACK) ||
           text_equal(name, FRAME_UNKNOWN_CALLER) || text_starts_with(name, "[wait: ");
}
