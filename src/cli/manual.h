/** Man pages, the command reference and shell completions, all drawn from the commands' tables. */
#pragma once

#include <stdio.h>

#include "cli/command.h"

/** sonde-NAME(1), or sonde(1) for NULL. */
void man_page_print(const struct command *command, FILE *out);

void completion_print_bash(FILE *out);
void completion_print_zsh(FILE *out);
void completion_print_fish(FILE *out);
