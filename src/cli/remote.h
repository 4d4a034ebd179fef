/** The options that name a server, for the commands that speak to one. */
#pragma once

#include "cli/command.h"
#include "fleet/remote.h"

extern const struct cli_option remote_options[];

MUST_USE struct error *remote_from_args(const struct args *args, struct remote *remote);
