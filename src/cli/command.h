/**
 * A command and its options, as data: parsing, --help, man pages and completions all come from it.
 * To add one, define `const struct command NAME_command` in NAME.c and list it in commands.def.
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <stdbool.h>

enum exit_status {
    EXIT_OK = 0,
    EXIT_REGRESSION = 1,
    EXIT_ERROR = 2,
    EXIT_WRAPPER_FAILED = 125,
};

struct cli_option {
    const char *name;  // "output" for --output; NULL ends a table
    char letter;       // 'o' for -o, or 0
    const char *value; // what to call its value, such as "FILE"; NULL for a flag
    const char *help;
    bool value_optional;     // given only as --name=VALUE
    const char *choices;     // the values allowed, such as "self|total"; NULL for any
    const char *suggestions; // in the same form: values to complete, where others are allowed too
    unsigned format_traits;  // for the value "FORMAT": complete those with these `output_trait`s
};

struct option_group {
    const char *title;
    const struct cli_option *options;
};

struct given_option {
    const struct cli_option *option;
    const char *value;
};

struct args {
    const struct command *command;
    VEC(struct given_option) options;
    string_vec operands;
    char **wrapped;  // what follows `--` for a command that wraps one, ending in NULL; or NULL
    int exit_status; // a command may set it; it stands unless the command returns an error
};

enum {
    MAX_OPTION_GROUPS = 6
};

struct command {
    const char *name;
    const char *summary;     // one line, capitalised, with no full stop
    const char *usage;       // what follows the name: "[OPTIONS] [FILE...]"
    const char *description; // paragraphs, wrapped when shown
    const char *examples;    // a command on each line
    struct option_group groups[MAX_OPTION_GROUPS];
    // Shown in place of a shared table's options of the same name. One without help is not shown
    // at all, but is still parsed, so that the command can say why it refuses it.
    const struct cli_option *amendments;
    bool wraps_command; // takes `-- COMMAND...`, and then fails with EXIT_WRAPPER_FAILED
    bool hidden;
    struct error *(*run)(struct args *args);
};

#define COMMAND(name) extern const struct command name##_command;
#include "cli/commands.def"
#undef COMMAND

/** Every command, ending in NULL. */
extern const struct command *const all_commands[];

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared.
/** Loops over the commands that users see. */
#define EACH_LISTED_COMMAND(name)                                                            \
    for (const struct command *const *next_ = all_commands, *name; (name = *next_); next_++) \
        if (!name->hidden)
// NOLINTEND(bugprone-macro-parentheses)

/** NULL if there is none of that name. */
const struct command *command_find(const char *name);

typedef VEC(struct cli_option) option_vec;

/** Appends the options that users are shown of one of a command's groups. */
void command_group_options(const struct command *command, size_t group, option_vec *options);

/** The same for all of its groups. */
void command_options(const struct command *command, option_vec *options);

/** Parses the words after the command's name. `args` borrows them. */
MUST_USE struct error *args_parse(const struct command *command, char **words, struct args *args);
void args_deinit(struct args *args);

bool args_has(const struct args *args, const char *name);

/** The last value given, or `fallback`. */
const char *args_text(const struct args *args, const char *name, const char *fallback);

/** Appends every value given, for an option that may repeat. */
void args_all(const struct args *args, const char *name, string_vec *values);

// These leave `*value` as it is when the option was not given.
MUST_USE struct error *args_number(const struct args *args, const char *name, uint64_t min,
                                   uint64_t max, uint64_t *value);
MUST_USE struct error *args_duration(const struct args *args, const char *name, uint64_t *ns);
MUST_USE struct error *args_size(const struct args *args, const char *name, uint64_t *bytes);

/** "10%" or "10", as the share 0.1. */
MUST_USE struct error *args_percent(const struct args *args, const char *name, double *share);

/** Appends the process IDs of every use of an option that takes PID[,PID...]. */
MUST_USE struct error *args_pids(const struct args *args, const char *name, u32_vec *pids);

/** Refuses too few or too many operands, showing the usage. */
MUST_USE struct error *args_expect_operands(const struct args *args, size_t min, size_t max);
