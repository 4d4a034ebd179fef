/* A command line, a word on each line, for a command with an option of every kind. */
#include "fuzz.h"

#include "base/memory.h"
#include "cli/command.h"

#include <string.h>

static const struct cli_option options[] = {
    {"quiet", 'q', NULL, ""},
    {"value", 'v', "VALUE", ""},
    {"heap", 0, "BYTES", "", .value_optional = true},
    {"sort", 's', "KEY", "", .choices = "self|total"},
    {0},
};

static void read_values(const struct args *args)
{
    uint64_t number = 0;
    error_destroy(args_number(args, "value", 1, INT32_MAX, &number));
    if (number > INT32_MAX)
        abort();
    error_destroy(args_duration(args, "value", &number));
    error_destroy(args_size(args, "heap", &number));
    double share = 0;
    error_destroy(args_percent(args, "value", &share));
    if (!(share >= 0))
        abort();
    CLEANUP(vec_deinit) u32_vec pids = {0};
    error_destroy(args_pids(args, "value", &pids));
    error_destroy(args_expect_operands(args, 1, 1));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(free_p) char *text = xstrndup((const char *)data, size);
    CLEANUP(vec_deinit) VEC(char *) words = {0};
    for (char *rest = text; rest;)
        VEC_PUSH(&words, strsep(&rest, "\n"));
    VEC_PUSH(&words, NULL);
    struct command command = {
        .name = "", .usage = "", .groups = {{"", options}}, .wraps_command = size % 2};
    CLEANUP(args_deinit) struct args args = {0};
    CLEANUP(error_destroy_p) struct error *err = args_parse(&command, words.items, &args);
    if (!err)
        read_values(&args);
    return 0;
}
