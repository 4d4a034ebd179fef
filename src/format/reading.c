#include "format/reading.h"

#include <inttypes.h>

#include "base/text.h"
#include "format/decode.h"
#include "symbolize/demangle.h"

struct span tidy_pasted_text(struct span text, struct buffer *storage)
{
    storage->size = 0;
    char *out = buffer_reserve(storage, text.length + 1);
    while (text.length) {
        if (span_take_prefix(&text, "\xc2\xa0")) {
            out[storage->size++] = ' ';
        } else if (span_take_prefix(&text, "\x1b[")) {
            // Its parameters end at the first letter.
            while (span_first(text) >= '0' && span_first(text) <= '?')
                text = span_between(text.text + 1, span_end(text));
            text = span_between(text.text + (span_first(text) > '?'), span_end(text));
        } else {
            out[storage->size++] = *text.text;
            text = span_between(text.text + 1, span_end(text));
        }
    }
    return (struct span){out, storage->size};
}

bool reading_next_line(struct reading *reading, struct span *line)
{
    struct stream *in = reading->in;
    size_t searched = 0;
    const uint8_t *newline;
    while (!(newline = memchr(in->window.data + searched, '\n', in->window.size - searched))) {
        searched = in->window.size;
        if (searched > MAX_LINE_LENGTH || stream_peek(in, searched + 1).size == searched)
            break;
    }
    size_t length = newline ? (size_t)(newline - in->window.data) : searched;
    if (in->error || (!newline && !length))
        return false;
    reading->line_number++;
    if (length > MAX_LINE_LENGTH) {
        in->error = reading_error(reading, ERROR_LIMIT, "longer than the limit of %s",
                                  format_size(MAX_LINE_LENGTH).text);
        in->ended = true;
        return false;
    }
    struct span whole = {(const char *)in->window.data, length};
    span_take_prefix(&whole, UTF8_MARK); // of a file that was appended to another
    if (reading->is_pasted)
        whole = tidy_pasted_text(whole, &reading->tidied);
    *line = span_trim(whole);
    reading->line_indent = (size_t)(line->text - whole.text);
    stream_skip(in, newline ? length + 1 : length);
    return true;
}

bool head_next_line(struct span *head, struct span *line)
{
    if (!head->length)
        return false;
    *line = span_trim(span_take_field(head, '\n'));
    return true;
}

void reading_skip_line(struct reading *reading, const char *cause)
{
    if (!reading->skipped_count)
        reading->first_skip_cause = cause;
    if (reading->skipped_count < SKIPPED_LINES_LISTED)
        reading->skipped_lines[reading->skipped_count] = reading->line_number;
    reading->skipped_count++;
}

char *reading_describe_skipped(const struct reading *reading)
{
    uint64_t count = reading->skipped_count;
    if (!count)
        return NULL;
    struct buffer text = {0};
    buffer_printf(&text, "skipped %" PRIu64 " line%s: line %" PRIu64 " (%s)", count,
                  count == 1 ? "" : "s", reading->skipped_lines[0], reading->first_skip_cause);
    for (size_t i = 1; i < MIN(count, SKIPPED_LINES_LISTED); i++)
        buffer_printf(&text, ", line %" PRIu64, reading->skipped_lines[i]);
    if (count > SKIPPED_LINES_LISTED)
        buffer_append_text(&text, " and more");
    return buffer_release(&text);
}

struct error *reading_error(const struct reading *reading, enum error_kind kind, const char *format,
                            ...)
{
    va_list args;
    va_start(args, format);
    CLEANUP(free_p) char *cause = xvasprintf(format, args);
    va_end(args);
    if (reading->line_number)
        return error_new(kind, "line %" PRIu64 ": %s", reading->line_number, cause);
    return error_new(kind, "byte %" PRIu64 ": %s", reading->in->offset, cause);
}

struct error *reading_check_depth(const struct reading *reading, uint64_t depth)
{
    if (reading->profile->stacks.count > MAX_STACK_NODES)
        return reading_error(reading, ERROR_LIMIT,
                             "the call tree is larger than the limit of %s nodes",
                             format_count(MAX_STACK_NODES).text);
    if (depth <= MAX_STACK_DEPTH)
        return NULL;
    return reading_error(reading, ERROR_LIMIT, "a stack is deeper than the limit of %s frames",
                         format_count(MAX_STACK_DEPTH).text);
}

string_id reading_string(struct reading *reading, struct span text)
{
    if (!text.length)
        return 0;
    return profile_string_n(reading->profile, text.text, strnlen(text.text, text.length));
}

static enum module_kind module_kind_of(const char *path)
{
    const char *name = path_basename(path);
    if (text_starts_with(name, "[kernel") || text_starts_with(name, "vmlinux") ||
        text_ends_with(name, ".ko") || strstr(name, ".ko."))
        return MODULE_KERNEL;
    if (text_equal(name, "[vdso]"))
        return MODULE_VDSO;
    if (text_starts_with(name, "perf-") && text_ends_with(name, ".map"))
        return MODULE_JIT;
    return MODULE_USER;
}

module_id reading_module(struct reading *reading, struct span path, const char *build_id)
{
    const char *text = profile_text(reading->profile, reading_string(reading, path));
    if (!*text && !*build_id)
        return 0;
    return profile_module(reading->profile, text, build_id, module_kind_of(text));
}

function_id reading_declared_function(struct reading *reading, struct function function)
{
    struct profile *profile = reading->profile;
    if (!function.name)
        function.name = profile_string(profile, FRAME_UNKNOWN);
    CLEANUP(free_p) char *demangled = demangle(profile_text(profile, function.name));
    if (demangled) {
        function.linkage_name = function.name;
        function.name = profile_string(profile, demangled);
    }
    return profile_function(profile, function);
}

function_id reading_function(struct reading *reading, struct span name, module_id module)
{
    struct function function = {.name = reading_string(reading, name), .module = module};
    return reading_declared_function(reading, function);
}

function_id reading_nameless_function(struct reading *reading, module_id module, uint64_t address)
{
    const struct profile *profile = reading->profile;
    if (!module)
        return reading_function(reading, span_of(FRAME_UNKNOWN), 0);
    const char *path = profile_text(profile, profile->modules.items[module].path);
    CLEANUP(free_p) char *name = xasprintf("%s+0x%" PRIx64, path_basename(path), address);
    return reading_function(reading, span_of(name), module);
}

location_id reading_location(struct reading *reading, struct frame frame)
{
    frame_id id = profile_frame(reading->profile, frame);
    return profile_location_of(reading->profile, &id, 1);
}

stack_id reading_stack(struct reading *reading, stack_id root, const u32_vec *locations)
{
    stack_id stack = root;
    for (size_t i = locations->count; i-- > 0;)
        stack = profile_stack(reading->profile, stack, locations->items[i]);
    return stack;
}

stack_id reading_root(struct reading *reading, const char *name)
{
    return profile_stack(reading->profile, 0, profile_location_named(reading->profile, 0, name));
}
