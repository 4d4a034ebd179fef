#include "cli/wrapping.h"

struct error *wrapping_require_for(const struct args *args, const char *option)
{
    if (!args_has(args, option) || args->wrapped)
        return NULL;
    return error_hint(error_new(ERROR_USAGE, "--%s needs a command that Sonde starts", option),
                      "run: sonde %s --%s ... -- COMMAND", args->command->name, option);
}
