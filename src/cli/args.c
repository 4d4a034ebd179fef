#include "cli/command.h"

#include <inttypes.h>

#include "base/text.h"

static const struct cli_option *find_option(const struct command *command, const char *name,
                                            size_t length, bool by_letter)
{
    for (size_t i = 0; i < MAX_OPTION_GROUPS; i++) {
        for (const struct cli_option *option = command->groups[i].options; option && option->name;
             option++) {
            if (by_letter ? option->letter == *name
                          : strlen(option->name) == length && !memcmp(option->name, name, length))
                return option;
        }
    }
    return NULL;
}

static struct cli_option as_amended(const struct command *command, const struct cli_option *option)
{
    for (const struct cli_option *other = command->amendments; other && other->name; other++)
        if (text_equal(other->name, option->name))
            return *other;
    return *option;
}

void command_group_options(const struct command *command, size_t group, option_vec *options)
{
    for (const struct cli_option *option = command->groups[group].options; option->name; option++) {
        struct cli_option shown = as_amended(command, option);
        if (shown.help)
            VEC_PUSH(options, shown);
    }
}

void command_options(const struct command *command, option_vec *options)
{
    for (size_t i = 0; i < MAX_OPTION_GROUPS && command->groups[i].options; i++)
        command_group_options(command, i, options);
}

static struct error *with_help_hint(const struct args *args, struct error *err)
{
    return error_hint(err, "see `sonde %s --help`", args->command->name);
}

static bool is_choice(const char *choices, const char *value)
{
    CLEANUP(free_p) char *all = xasprintf("|%s|", choices);
    CLEANUP(free_p) char *one = xasprintf("|%s|", value);
    return !strchr(value, '|') && strstr(all, one);
}

/** Notes an option. `value` is what was attached to it; a missing one is taken from `*words`. */
static struct error *add_option(struct args *args, const struct cli_option *option,
                                const char *value, char ***words)
{
    if (value && !option->value)
        return error_new(ERROR_USAGE, "--%s takes no value", option->name);
    if (!value && option->value && !option->value_optional) {
        if (!**words || text_equal(**words, "--"))
            return error_new(ERROR_USAGE, "--%s needs a value: %s", option->name, option->value);
        value = *(*words)++;
    }
    if (value && option->choices && !is_choice(option->choices, value))
        return error_new(ERROR_USAGE, "--%s takes one of %s, not '%s'", option->name,
                         option->choices, value);
    VEC_PUSH(&args->options, {.option = option, .value = value});
    return NULL;
}

static struct error *parse_long(struct args *args, const char *word, char ***words)
{
    size_t length = strcspn(word, "=");
    const struct cli_option *option = find_option(args->command, word, length, false);
    if (!option)
        return error_new(ERROR_USAGE, "unknown option --%.*s", (int)length, word);
    return add_option(args, option, word[length] ? word + length + 1 : NULL, words);
}

static struct error *parse_letters(struct args *args, const char *letters, char ***words)
{
    for (; *letters; letters++) {
        const struct cli_option *option = find_option(args->command, letters, 1, true);
        if (!option)
            return error_new(ERROR_USAGE, "unknown option -%c", *letters);
        if (option->value)
            return add_option(args, option, letters[1] ? letters + 1 : NULL, words);
        TRY(add_option(args, option, NULL, words));
    }
    return NULL;
}

struct error *args_parse(const struct command *command, char **words, struct args *args)
{
    *args = (struct args){.command = command};
    while (*words && !text_equal(*words, "--")) {
        const char *word = *words++;
        if (text_starts_with(word, "--"))
            TRY(with_help_hint(args, parse_long(args, word + 2, &words)));
        else if (word[0] == '-' && word[1])
            TRY(with_help_hint(args, parse_letters(args, word + 1, &words)));
        else
            VEC_PUSH(&args->operands, word);
    }
    if (!*words++)
        return NULL;
    if (command->wraps_command) {
        args->wrapped = words;
        return *words ? NULL : error_new(ERROR_USAGE, "no command follows `--`");
    }
    for (; *words; words++)
        VEC_PUSH(&args->operands, *words);
    return NULL;
}

void args_deinit(struct args *args)
{
    vec_deinit(&args->options);
    vec_deinit(&args->operands);
}

bool args_has(const struct args *args, const char *name)
{
    VEC_EACH (given, &args->options)
        if (text_equal(given->option->name, name))
            return true;
    return false;
}

const char *args_text(const struct args *args, const char *name, const char *fallback)
{
    CLEANUP(vec_deinit) string_vec values = {0};
    args_all(args, name, &values);
    return values.count ? VEC_LAST(&values) : fallback;
}

void args_all(const struct args *args, const char *name, string_vec *values)
{
    VEC_EACH (given, &args->options)
        if (given->value && text_equal(given->option->name, name))
            VEC_PUSH(values, given->value);
}

struct error *args_number(const struct args *args, const char *name, uint64_t min, uint64_t max,
                          uint64_t *value)
{
    const char *text = args_text(args, name, NULL);
    uint64_t number = *value;
    if (text && (!parse_u64(text, &number) || number < min || number > max))
        return error_new(ERROR_USAGE,
                         "--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                         name, min, max, text);
    *value = number;
    return NULL;
}

struct error *args_duration(const struct args *args, const char *name, uint64_t *ns)
{
    const char *text = args_text(args, name, NULL);
    return text ? error_wrap(parse_duration(text, ns), "--%s", name) : NULL;
}

struct error *args_size(const struct args *args, const char *name, uint64_t *bytes)
{
    const char *text = args_text(args, name, NULL);
    return text ? error_wrap(parse_size(text, bytes), "--%s", name) : NULL;
}

struct error *args_percent(const struct args *args, const char *name, double *share)
{
    const char *text = args_text(args, name, NULL);
    if (!text)
        return NULL;
    char *end;
    double percent = strtod(text, &end);
    if (end == text || end != text + strspn(text, "0123456789.") || (*end && !text_equal(end, "%")))
        return error_new(ERROR_USAGE, "--%s takes a percentage such as 10%% or 0.5, not '%s'", name,
                         text);
    *share = percent / 100;
    return NULL;
}

struct error *args_pids(const struct args *args, const char *name, u32_vec *pids)
{
    CLEANUP(vec_deinit) string_vec lists = {0};
    args_all(args, name, &lists);
    VEC_EACH (list, &lists) {
        CLEANUP(free_p) char *copy = xstrdup(*list);
        for (char *rest = copy, *word; (word = strsep(&rest, ", \n"));) {
            uint64_t pid;
            if (!parse_u64(word, &pid) || pid == 0 || pid > INT32_MAX)
                return error_new(ERROR_USAGE, "--%s: '%s' is not a process ID", name, word);
            VEC_PUSH(pids, (uint32_t)pid);
        }
    }
    return NULL;
}

struct error *args_expect_operands(const struct args *args, size_t min, size_t max)
{
    struct error *err = NULL;
    if (args->operands.count < min)
        err = error_new(ERROR_USAGE, "an argument is missing");
    else if (args->operands.count > max)
        err = error_new(ERROR_USAGE, "unexpected argument '%s'", args->operands.items[max]);
    return error_hint(err, "usage: sonde %s %s", args->command->name, args->command->usage);
}
