/** The lines that several pauses have in common, with the arguments seen at each. */
#pragma once

#include "inspect/pauses.h"

/** One call, as text, and how many pauses had it. */
struct tallied_values {
    const char *text; // "n=3, name=0x402004 \"abc\""
    size_t count;
};

typedef VEC(struct tallied_values) tallied_values_vec;

struct tallied_line {
    frame_id frame;
    size_t count;                 // pauses with the line anywhere on the stack
    size_t depth;                 // from the root, where it was first seen
    tallied_values_vec arguments; // of the function that the line is in; commonest first
    tallied_values_vec calls;     // what the line called, and with what: "parse (n=3)"
};

struct pause_tally {
    VEC(struct tallied_line) lines; // seen twice or more; commonest first, then outermost
    struct interner texts;
};

/** `names` gives the name to show for each function. */
void pause_tally_init(struct pause_tally *tally, const struct pauses *pauses,
                      const struct profile *profile, const char *const *names);
void pause_tally_deinit(struct pause_tally *tally);

/** How many frames are left without those below `main`, which every program has. */
size_t backtrace_depth_to_main(const struct thread_backtrace *thread,
                               const struct profile *profile);

/** Appends "a=1, b=2". */
void buffer_append_variables(struct buffer *text, const variable_vec *variables);
