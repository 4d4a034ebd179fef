/** What every reader works with: its input, the profile that it fills, and lines to report. */
#pragma once

#include "format/format.h"
#include "format/span.h"
#include "format/stream.h"

#define MAX_LINE_LENGTH (16 * MIB)
#define MAX_STACK_DEPTH 1000000
#define MAX_STACK_NODES 50000000
#define FRAME_UNKNOWN "[unknown]"

/** What `detect` sees: room for the comments that perf and gdb put before their first stack. */
#define HEAD_SIZE (256 * KIB)

enum {
    SKIPPED_LINES_LISTED = 5
};

struct reading {
    struct stream *in;
    const char *name; // of the file, for warnings
    const struct read_options *options;
    bool may_open_files; // that the input names, to find names for its addresses
    struct profile *profile;

    uint64_t line_number; // of the line last read
    size_t line_indent;   // the blanks that it started with
    bool is_pasted;       // lines lose their colours and no-break spaces, in `tidied`
    struct buffer tidied;
    uint64_t skipped_count;
    uint64_t skipped_lines[SKIPPED_LINES_LISTED];
    const char *first_skip_cause;

    size_t rows_allowed;    // before samples are next added up
    uint64_t time_grain_ns; // what their times have been rounded to, or 0
};

struct format_reader {
    const char *name;
    /** Whether a file that starts with `head` is in this format. */
    bool (*detect)(struct span head);
    struct error *(*read)(struct reading *reading);
    bool is_pasted; // people copy it out of terminals and web pages
};

/** `text` without the codes that colour it on a terminal, and with plain spaces. */
struct span tidy_pasted_text(struct span text, struct buffer *storage);

/** The next line, without the blanks around it. Valid until the next call. */
bool reading_next_line(struct reading *reading, struct span *line);

/** The same over the start of a file, for `detect`. */
bool head_next_line(struct span *head, struct span *line);

/** Whether a line is empty or a comment. */
static inline bool line_is_filler(struct span line)
{
    return !line.length || span_first(line) == '#' || span_starts_with(line, "//");
}

/** Counts the line last read as not understood. `cause` must outlive the reading. */
void reading_skip_line(struct reading *reading, const char *cause);

/** Says how many lines were skipped, which and why; or NULL if none was. The caller frees it. */
char *reading_describe_skipped(const struct reading *reading);

/** An error that says where the reading stands. */
MUST_USE PRINTF_LIKE(3) struct error *reading_error(const struct reading *reading,
                                                    enum error_kind kind, const char *format, ...);

/** Checks the depth of a stack, and the size of the tree of all stacks so far. */
MUST_USE struct error *reading_check_depth(const struct reading *reading, uint64_t depth);

string_id reading_string(struct reading *reading, struct span text);

/** The module at `path`, whose kind is told by its name. 0 for an empty path. */
module_id reading_module(struct reading *reading, struct span path, const char *build_id);

/** The function called `name`, which is demangled if need be. */
function_id reading_function(struct reading *reading, struct span name, module_id module);

/** The same for a function of which more is known. */
function_id reading_declared_function(struct reading *reading, struct function function);

/** The function that stands for an address with no symbol. */
function_id reading_nameless_function(struct reading *reading, module_id module, uint64_t address);

/** The location that is this one frame. */
location_id reading_location(struct reading *reading, struct frame frame);

/** The stack of locations listed leaf first, below `root`. */
stack_id reading_stack(struct reading *reading, stack_id root, const u32_vec *locations);

/** A stack of one made-up frame, such as FRAME_TRUNCATED. */
stack_id reading_root(struct reading *reading, const char *name);

/**
 * Adds a sample. Past some 100,000 rows, equal samples that are close in time are added up, so that
 * memory follows the distinct stacks and not the file.
 */
void reading_add_sample(struct reading *reading, struct sample sample);

/** A sum that sticks at the top, where profile_check_totals() will refuse it. */
static inline uint64_t saturating_add(uint64_t a, uint64_t b)
{
    return a + b < a ? UINT64_MAX : a + b;
}

static inline uint64_t saturating_multiply(uint64_t a, uint64_t b)
{
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

static inline uint64_t saturating_round(long double number)
{
    return number < INT64_MAX ? (uint64_t)(number + 0.5L) : UINT64_MAX;
}
