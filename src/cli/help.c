#include "cli/help.h"

#include "base/text.h"

enum {
    WIDTH = 80,
    HELP_COLUMN = 28,
    EXAMPLE_INDENT = 2
};

/** Fills lines from the cursor, which stands at `indent`. Line breaks in `text` are kept. */
static void print_wrapped(FILE *out, int indent, const char *text)
{
    for (int column = indent; *text; text += strspn(text, " ")) {
        int length = (int)strcspn(text, " \n");
        if (!length || (column > indent && column + 1 + length > WIDTH)) {
            fprintf(out, "\n%*s", indent, "");
            column = indent;
        }
        column += fprintf(out, "%s%.*s", column > indent ? " " : "", length, text);
        text += length ? length : 1;
    }
    fputc('\n', out);
}

char *help_option_synopsis(const struct cli_option *option)
{
    struct buffer text = {0};
    if (option->letter)
        buffer_printf(&text, "-%c, ", option->letter);
    buffer_printf(&text, "--%s", option->name);
    if (option->value)
        buffer_printf(&text, option->value_optional ? "[=%s]" : " %s", option->value);
    return buffer_release(&text);
}

char *help_option_text(const struct cli_option *option)
{
    struct buffer text = {0};
    buffer_append_text(&text, option->help);
    if (option->choices) {
        buffer_append_text(&text, " [");
        for (const char *letter = option->choices; *letter; letter++)
            buffer_append(&text, *letter == '|' ? ", " : letter, *letter == '|' ? 2 : 1);
        buffer_append_char(&text, ']');
    }
    return buffer_release(&text);
}

static void print_option(const struct cli_option *option, FILE *out)
{
    CLEANUP(free_p) char *synopsis = help_option_synopsis(option);
    CLEANUP(free_p) char *text = help_option_text(option);
    int column = fprintf(out, "  %s%s", option->letter ? "" : "    ", synopsis);
    if (column + 2 > HELP_COLUMN) {
        fputc('\n', out);
        column = 0;
    }
    fprintf(out, "%*s", HELP_COLUMN - column, "");
    print_wrapped(out, HELP_COLUMN, text);
}

void help_print_command(const struct command *command, FILE *out)
{
    fprintf(out, "Usage: sonde %s %s\n\n", command->name, command->usage);
    print_wrapped(out, 0, command->description ?: command->summary);
    for (size_t i = 0; i < MAX_OPTION_GROUPS && command->groups[i].options; i++) {
        fprintf(out, "\n%s:\n", command->groups[i].title ?: "Options");
        CLEANUP(vec_deinit) option_vec options = {0};
        command_group_options(command, i, &options);
        VEC_EACH (option, &options)
            print_option(option, out);
    }
    if (command->examples)
        fputs("\nExamples:\n", out);
    for (const char *line = command->examples; line && *line; line += *line == '\n') {
        int length = (int)strcspn(line, "\n");
        fprintf(out, "%*s%.*s\n", EXAMPLE_INDENT, "", length, line);
        line += length;
    }
}

void help_print_overview(FILE *out)
{
    fputs("Sonde is " SONDE_TAGLINE ".\n\nUsage: sonde COMMAND [OPTIONS]\n\nCommands:\n", out);
    EACH_LISTED_COMMAND (command)
        fprintf(out, "  %-10s %s\n", command->name, command->summary);
    fputs("\nStart with `sonde record -- ./program`, then `sonde report` or `sonde view`.\n"
          "Every command takes --help; `sonde --version` prints the release.\n",
          out);
}
