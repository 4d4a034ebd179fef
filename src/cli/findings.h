/** Where `pause` and `trace` put what they found: a report, and perhaps the stacks as a profile. */
#pragma once

#include "base/output_file.h"
#include "cli/output.h"
#include "report/terminal.h"

/** Rows for a command's table of options. */
// clang-format off
#define FINDINGS_OPTIONS \
    {"output", 'o', "FILE", "Write the report here; or, for .sonde, .html, .svg and the like, the stacks"}, \
    {"json", 0, NULL, "Write the report as JSON"}
// clang-format on

struct findings {
    struct terminal terminal;           // write the report here
    struct output_file *file;           // NULL without -o
    const struct output_format *format; // set if the file takes the profile
    bool is_json;
};

/** Fails at once if the file could not be written. `findings` starts zeroed. */
MUST_USE struct error *findings_init(struct findings *findings, const struct args *args);

/** False if JSON goes to standard error, where a message would spoil it. */
bool findings_allow_messages(const struct findings *findings);

/** Prints the profile's warnings, where messages are allowed. */
void findings_warn(const struct findings *findings, const struct profile *profile);

/** Writes the profile if that was asked for, and gives the file its name. */
MUST_USE struct error *findings_finish(struct findings *findings, const struct profile *profile);

void findings_deinit(struct findings *findings);
