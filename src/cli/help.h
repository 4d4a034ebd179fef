/** --help, drawn from the commands' tables. */
#pragma once

#include <stdio.h>

#include "cli/command.h"

#define SONDE_TAGLINE "a profiler for native Linux programs"

void help_print_overview(FILE *out);
void help_print_command(const struct command *command, FILE *out);

/** "-o, --output FILE", for the caller to free. */
char *help_option_synopsis(const struct cli_option *option);

/** The option's help, with its choices, for the caller to free. */
char *help_option_text(const struct cli_option *option);
