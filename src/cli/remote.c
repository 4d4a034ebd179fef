#include "cli/remote.h"

const struct cli_option remote_options[] = {
    {"server", 0, "URL", "Where `sonde server` listens, such as http://localhost:4040"},
    {"token-file", 0, "FILE", "Send the first token in this file"},
    {"ca-file", 0, "FILE", "Trust these certificate authorities, in place of the system's"},
    {0},
};

struct error *remote_from_args(const struct args *args, struct remote *remote)
{
    const char *url = args_text(args, "server", NULL);
    if (!url)
        return error_hint(error_new(ERROR_USAGE, "--server is missing"),
                          "give its address, such as --server http://localhost:4040");
    return remote_init(remote, url, args_text(args, "token-file", NULL),
                       args_text(args, "ca-file", NULL));
}
