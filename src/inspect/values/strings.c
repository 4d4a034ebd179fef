#include "inspect/values/strings.h"

#include "base/text.h"
#include "symbolize/die.h"

#define MAX_SHOWN 200
#define FIRST_NON_ASCII 0x80

/** Which of a string type's words hold its text's address and length. */
struct string_layout {
    const char *name; // a prefix, if it ends in a comma
    size_t address_word;
    size_t length_word;
    bool may_be_packed; // libc++: if bit 0 is clear, the first byte is twice the length
};

// By name, because Clang leaves the members of std::string out of a program's DWARF.
static const struct string_layout string_layouts[] = {
    {"std::__cxx11::basic_string<char,", 0, 1},
    {"std::basic_string_view<char,", 1, 0},
    {"std::__1::basic_string<char,", 2, 1, .may_be_packed = true},
    {"std::__1::basic_string_view<char,", 0, 1},
    {"&str", 0, 1},   // Rust
    {"string", 0, 1}, // Go
};

static void append_escaped(struct buffer *out, uint8_t byte, char quote)
{
    static const char controls[] = "\a\b\t\n\v\f\r";
    const char *control = byte ? strchr(controls, byte) : NULL;
    if (control)
        buffer_printf(out, "\\%c", "abtnvfr"[control - controls]);
    else if (byte == (uint8_t)quote || byte == '\\')
        buffer_printf(out, "\\%c", byte);
    else if (byte < ' ' || byte > '~')
        buffer_printf(out, "\\%03o", byte);
    else
        buffer_append_char(out, (char)byte);
}

void append_quoted_character(struct buffer *out, uint8_t character)
{
    buffer_append_char(out, '\'');
    append_escaped(out, character, '\'');
    buffer_append_char(out, '\'');
}

static void append_quoted(struct buffer *out, const char *text, size_t length, bool goes_on)
{
    buffer_append_char(out, '"');
    for (size_t at = 0; at < length;) {
        uint32_t code_point = 0;
        size_t size = utf8_decode(text + at, length - at, &code_point);
        if (size && code_point >= FIRST_NON_ASCII)
            buffer_append(out, text + at, size);
        else
            append_escaped(out, (uint8_t)text[at], '"');
        at += MAX(size, 1);
    }
    buffer_append_text(out, goes_on ? "\"..." : "\"");
}

/** Copies up to `size` bytes, and returns how many: a string may end just before a hole. */
static size_t read_some(const struct object *object, uint64_t offset, char *text, size_t size)
{
    if (!object_read(object, offset, text, size))
        return size;
    size_t count = 0;
    while (count < size && !object_read(object, offset + count, text + count, 1) && text[count++])
        continue;
    return count;
}

void append_c_string(struct buffer *out, const struct object *object, uint64_t offset,
                     uint64_t limit)
{
    char text[MAX_SHOWN + 1];
    size_t count = read_some(object, offset, text, MIN(limit, sizeof(text)));
    size_t length = strnlen(text, count);
    const char *instead = limit && !count ? object_read(object, offset, text, 1) : NULL;
    if (instead)
        buffer_append_text(out, instead);
    else
        append_quoted(out, text, MIN(length, MAX_SHOWN),
                      length > MAX_SHOWN || (length == count && count < limit));
}

static void append_counted(struct buffer *out, const struct object *object, uint64_t offset,
                           uint64_t length)
{
    char text[MAX_SHOWN];
    const char *instead = object_read(object, offset, text, MIN(length, sizeof(text)));
    // A variable that has not been constructed yet holds anything: its end is seldom there.
    char last;
    if (!instead && length > sizeof(text))
        instead = object_read(object, offset + length - 1, &last, 1);
    if (instead)
        buffer_append_text(out, instead);
    else
        append_quoted(out, text, MIN(length, sizeof(text)), length > sizeof(text));
}

static const struct string_layout *find_layout(Dwarf_Die *type)
{
    const char *own_name = die_text(type, DW_AT_name);
    Dwarf_Die unit;
    if (!strstr(own_name, "str") || !dwarf_diecu(type, &unit, NULL, NULL) ||
        (text_equal(own_name, "string") && dwarf_srclang(&unit) != DW_LANG_Go))
        return NULL;
    CLEANUP(scope_names_deinit) struct scope_names scopes = {0};
    CLEANUP(buffer_deinit) struct buffer name = {0};
    scope_names_qualify(&scopes, type, &name);
    for (size_t index = 0; index < ARRAY_SIZE(string_layouts); index++) {
        const char *known = string_layouts[index].name;
        if (text_ends_with(known, ",") ? text_starts_with(buffer_text(&name), known)
                                       : text_equal(buffer_text(&name), known))
            return &string_layouts[index];
    }
    return NULL;
}

static const char *read_word(const struct object *object, uint64_t offset, size_t index,
                             uint64_t *word)
{
    return object_read(object, offset + index * sizeof(*word), word, sizeof(*word));
}

bool append_library_string(struct buffer *out, Dwarf_Die *type, const struct object *object,
                           uint64_t offset)
{
    const struct string_layout *layout = find_layout(type);
    if (!layout)
        return false;
    uint8_t first = 1;
    uint64_t address = 0;
    uint64_t length = 0;
    const char *instead = layout->may_be_packed ? object_read(object, offset, &first, 1) : NULL;
    if (!instead && !(first & 1)) {
        append_counted(out, object, offset + 1, first / 2);
        return true;
    }
    instead = instead ? instead : read_word(object, offset, layout->address_word, &address);
    instead = instead ? instead : read_word(object, offset, layout->length_word, &length);
    struct object text = object_at(object->memory, address);
    if (instead)
        buffer_append_text(out, instead);
    else
        append_counted(out, &text, 0, length);
    return true;
}
