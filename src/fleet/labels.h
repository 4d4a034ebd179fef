/** The labels that say where samples came from, such as `service` and `host`. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

#include <stdbool.h>

#define LABEL_SERVICE "service"
#define LABEL_HOST "host"

enum {
    MAX_LABELS = 32,
    MAX_LABEL_KEY_LENGTH = 128,
    MAX_LABEL_VALUE_LENGTH = 1024,
};

/** Its strings are borrowed. */
struct label {
    const char *key;
    const char *value;
};

/** In order of key, with no key twice and no empty value. */
typedef VEC(struct label) label_vec;

/** Adds or replaces a label. An empty value removes it. */
void labels_set(label_vec *labels, const char *key, const char *value);

/** The value of `key`, or "". */
const char *labels_get(const label_vec *labels, const char *key);

/** The length of the key that `text` starts with: letters, digits and `_.-`. */
size_t label_key_length(const char *text);

/** A copy of `text` in which whatever a key cannot hold is an underscore. */
const char *label_key_from(struct arena *arena, const char *text);

/** Refuses malformed keys and whatever is past the limits above. */
MUST_USE struct error *labels_check(const label_vec *labels);

/** Appends `{key="value",...}`, which is also the selector for these labels. */
void labels_format(const label_vec *labels, struct buffer *out);

/** The number under which stores index a label, so that no label's text ever reaches SQL. */
uint64_t label_term(const char *key, const char *value);
