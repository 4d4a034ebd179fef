/** Man pages, the command reference and shell completions, drawn from the commands' tables. */
#include "base/text.h"
#include "cli/command.h"
#include "cli/help.h"

static struct error *run_manual(struct args *args)
{
    TRY(args_expect_operands(args, 0, 0));
    for (const struct command *const *command = all_commands; *command; command++)
        help_print_command(*command, stdout);
    return NULL;
}

const struct command manual_command = {
    .name = "manual",
    .summary = "Print the help of every command",
    .usage = "",
    .hidden = true,
    .run = run_manual,
};
