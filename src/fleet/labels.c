#include "fleet/labels.h"

#include <ctype.h>

#include "base/hash.h"
#include "base/text.h"

void labels_set(label_vec *labels, const char *key, const char *value)
{
    size_t at = 0;
    while (at < labels->count && strcmp(labels->items[at].key, key) < 0)
        at++;
    if (at == labels->count || !text_equal(labels->items[at].key, key)) {
        VEC_RESIZE(labels, labels->count + 1);
        memmove(labels->items + at + 1, labels->items + at,
                (labels->count - 1 - at) * sizeof(struct label));
    }
    labels->items[at] = (struct label){key, value};
    if (!*value) {
        labels->count--;
        memmove(labels->items + at, labels->items + at + 1,
                (labels->count - at) * sizeof(struct label));
    }
}

const char *labels_get(const label_vec *labels, const char *key)
{
    VEC_EACH (label, labels)
        if (text_equal(label->key, key))
            return label->value;
    return "";
}

size_t label_key_length(const char *text)
{
    size_t length = 0;
    while (isascii(text[length]) && text[length] &&
           (isalnum(text[length]) || strchr("_.-", text[length])))
        length++;
    return length;
}

const char *label_key_from(struct arena *arena, const char *text)
{
    char *key = arena_copy_text(arena, text, strlen(text));
    for (char *at = key + label_key_length(key); *at; at += label_key_length(at))
        *at = '_';
    return key;
}

struct error *labels_check(const label_vec *labels)
{
    if (labels->count > MAX_LABELS)
        return error_new(ERROR_LIMIT, "a series has more than %d labels", MAX_LABELS);
    VEC_EACH (label, labels) {
        size_t length = strlen(label->key);
        if (length > MAX_LABEL_KEY_LENGTH)
            return error_new(ERROR_LIMIT, "a label's key is longer than %d bytes",
                             MAX_LABEL_KEY_LENGTH);
        if (!length || label_key_length(label->key) != length)
            return error_new(ERROR_USAGE,
                             "'%s' is not a label key: use letters, digits, '_', '.' and '-'",
                             label->key);
        if (strlen(label->value) > MAX_LABEL_VALUE_LENGTH)
            return error_new(ERROR_LIMIT, "the value of label '%s' is longer than %d bytes",
                             label->key, MAX_LABEL_VALUE_LENGTH);
    }
    return NULL;
}

void labels_format(const label_vec *labels, struct buffer *out)
{
    buffer_append_char(out, '{');
    VEC_EACH (label, labels) {
        buffer_printf(out, "%s%s=\"", label == labels->items ? "" : ",", label->key);
        for (const char *at = label->value; *at; at++) {
            if (*at == '"' || *at == '\\')
                buffer_append_char(out, '\\');
            buffer_append_char(out, *at);
        }
        buffer_append_char(out, '"');
    }
    buffer_append_char(out, '}');
}

uint64_t label_term(const char *key, const char *value)
{
    return hash_pair(hash_bytes(key, strlen(key)), hash_bytes(value, strlen(value)));
}
