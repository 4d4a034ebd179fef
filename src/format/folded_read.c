/** Folded stacks: a line for each, with its frames from the root, split by ';', and a number. */
#include "format/folded.h"
#include "format/readers.h"
#include "format/tally.h"

struct folded {
    struct reading *reading;
    struct interner names;
    u32_vec locations; // by name
    struct tally tally;
    uint64_t lines_read;
    bool saw_a_call;
};

static void folded_deinit(struct folded *folded)
{
    interner_deinit(&folded->names);
    vec_deinit(&folded->locations);
    tally_deinit(&folded->tally);
}

static location_id location_of_name(struct folded *folded, struct span name)
{
    uint32_t index = interner_add(&folded->names, name.text, name.length);
    if (index == folded->locations.count) {
        struct reading *reading = folded->reading;
        module_id module = 0;
        if (span_take_suffix(&name, FOLDED_KERNEL_SUFFIX))
            module = reading_module(reading, span_of("[kernel]"), "");
        struct frame frame = {.function = reading_function(reading, name, module)};
        VEC_PUSH(&folded->locations, reading_location(reading, frame));
    }
    return folded->locations.items[index];
}

static struct error *read_line(struct folded *folded, struct span line)
{
    struct reading *reading = folded->reading;
    long double number;
    if (!span_to_real(span_take_last_word(&line), &number)) {
        reading_skip_line(reading, "it does not end in a count such as 12 or 0.5");
        return NULL;
    }

    stack_id stack = 0;
    uint64_t depth = 0;
    while (line.length) {
        struct span name = span_trim(span_take_field(&line, ';'));
        if (!name.length)
            continue;
        TRY(reading_check_depth(reading, ++depth));
        stack = profile_stack(reading->profile, stack, location_of_name(folded, name));
    }
    if (!stack) {
        reading_skip_line(reading, "it has a count but no stack");
        return NULL;
    }
    folded->lines_read++;
    folded->saw_a_call |= depth > 1;
    return tally_add(&folded->tally, reading, stack, number);
}

static struct error *read_folded(struct reading *reading)
{
    CLEANUP(folded_deinit) struct folded folded = {.reading = reading};
    for (struct span line; reading_next_line(reading, &line);)
        if (!line_is_filler(line))
            TRY(read_line(&folded, line));

    // Any text has a few lines that end in a number.
    if (!folded.saw_a_call && reading->skipped_count > folded.lines_read) {
        CLEANUP(free_p) char *skipped = reading_describe_skipped(reading);
        return error_new(ERROR_CORRUPT,
                         "it is not a profile in any known format; as folded stacks, %s", skipped);
    }
    return tally_finish(&folded.tally, reading);
}

/** Folded stacks have no sure sign, so any text is tried as them. */
static bool detect_folded(struct span head)
{
    return !memchr(head.text, '\0', head.length);
}

const struct format_reader folded_reader = {"folded", detect_folded, read_folded};
