#include "cli/manual.h"

#include "base/text.h"
#include "cli/help.h"

static void print_reference(FILE *out)
{
    fputs("# Commands\n\n<!-- Written by `sonde manual markdown > docs/commands.md`. -->\n\n"
          "| Command | What it does |\n|---|---|\n",
          out);
    EACH_LISTED_COMMAND (command)
        fprintf(out, "| [`%s`](#%s) | %s |\n", command->name, command->name, command->summary);
    fputs(
        "\nResults go to standard output, and all else to standard error. The exit status is 0, 1 "
        "when\n`diff --fail-over` trips, or 2 for an error. Wrapping a command, it is the "
        "command's own\n(128 plus the signal, 126 or 127, as in a shell), and 125 when Sonde "
        "itself failed.\n",
        out);
    EACH_LISTED_COMMAND (command) {
        fprintf(out, "\n## %s\n\n```text\n", command->name);
        help_print_command(command, out);
        fputs("```\n", out);
    }
}

static void print_names(FILE *out)
{
    EACH_LISTED_COMMAND (command)
        fprintf(out, "%s\n", command->name);
}

static struct error *print_man_page(const char *name)
{
    const struct command *command = name ? command_find(name) : NULL;
    if (name && !command)
        return error_new(ERROR_USAGE, "unknown command '%s'", name);
    man_page_print(command, stdout);
    return NULL;
}

static struct error *run_manual(struct args *args)
{
    static const struct {
        const char *name;
        void (*print)(FILE *out);
    } forms[] = {
        {"bash", completion_print_bash}, {"zsh", completion_print_zsh},
        {"fish", completion_print_fish}, {"markdown", print_reference},
        {"names", print_names},
    };
    TRY(args_expect_operands(args, 1, 2));
    const char *form = args->operands.items[0];
    if (text_equal(form, "man"))
        return print_man_page(args->operands.count > 1 ? args->operands.items[1] : NULL);
    for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
        if (text_equal(form, forms[i].name)) {
            forms[i].print(stdout);
            return NULL;
        }
    }
    return error_new(ERROR_USAGE, "unknown form '%s'; choose from %s", form, args->command->usage);
}

const struct command manual_command = {
    .name = "manual",
    .summary = "Print a man page, shell completions or the command reference",
    .usage = "(man [COMMAND] | bash | zsh | fish | markdown | names)",
    .hidden = true,
    .run = run_manual,
};
