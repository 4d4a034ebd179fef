/** What the commands that take `-- COMMAND` share. */
#pragma once

#include "cli/command.h"

#define USER_OPTION                                                                     \
    {                                                                                   \
        "user", 0, "NAME", "Run the command as this user; under sudo, try --user $USER" \
    }

/** Refuses `option` if it is given without a command. */
MUST_USE struct error *wrapping_require_for(const struct args *args, const char *option);
