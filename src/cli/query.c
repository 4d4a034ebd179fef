#include <inttypes.h>

#include "base/text.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/pager.h"
#include "cli/remote.h"
#include "cli/report.h"
#include "fleet/api.h"
#include "fleet/selector.h"
#include "fleet/times.h"
#include "profile/sonde_file.h"
#include "report/json_values.h"
#include "report/quantity.h"
#include "report/table.h"

#define TIMEOUT_MS 600000 // the server has its own, which says more

static const struct cli_option query_options[] = {
    {"since", 0, "TIME", "Start this long ago, or at a date such as 2025-03-01T14:30 (1h earlier)"},
    {"until", 0, "TIME", "End just before this time, given in the same way (now)"},
    {"output", 'o', "FILE", "Write the profile, in the format that the extension stands for"},
    {"format", 'f', "FORMAT", "Write it in this format, as `sonde export` does"},
    {"keep", 0, "KEY", "Keep this label on the samples, not adding up over it; may repeat"},
    {"services", 0, NULL, "List the services that match, with their cost"},
    {"labels", 0, NULL, "List the labels and metrics that match"},
    {"values", 0, "KEY", "List the values of this label, with their cost"},
    {0},
};

/** A time ago is left for the server to work out; a date is in this machine's zone. */
static struct error *add_time(const struct args *args, const char *option, const char *parameter,
                              struct buffer *path)
{
    const char *text = args_text(args, option, NULL);
    if (!text)
        return NULL;
    int64_t time_s, later_s, now_s = time_now_s();
    TRY(error_wrap(time_parse(text, now_s, &time_s), "--%s", option));
    TRY(time_parse(text, now_s + 1, &later_s));
    if (time_s == later_s)
        http_append_number(path, parameter, (uint64_t)time_s);
    else
        http_append_parameter(path, parameter, text);
    return NULL;
}

/** Completes `path` with the selector and the range, and asks the server. */
static struct error *ask(const struct args *args, struct buffer *path, struct http_reply *reply)
{
    CLEANUP(remote_deinit) struct remote remote = {0};
    TRY(remote_from_args(args, &remote));
    const char *text = args->operands.count ? args->operands.items[0] : "";
    CLEANUP(selector_destroy_p) struct selector *selector = NULL;
    TRY(selector_parse(text, &selector));
    http_append_parameter(path, "selector", text);
    TRY(add_time(args, "since", "from", path));
    TRY(add_time(args, "until", "to", path));
    cli_progress("asking %s", remote.name);
    struct error *err = remote_call(
        &remote, (struct http_call){.url = buffer_text(path), .timeout_ms = TIMEOUT_MS}, reply);
    cli_progress_clear();
    return err;
}

static const char *text_of(const json_t *value)
{
    return json_string_value(value) ?: "";
}

static uint64_t number_of(const json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

static void print_values(const json_t *answer, const char *label, const struct terminal *terminal)
{
    struct metric_view metric = {.name = text_of(json_object_get(answer, "metric")),
                                 .unit = text_of(json_object_get(answer, "unit"))};
    CLEANUP(free_p) char *heading = text_printable(metric.name);
    const struct column columns[] = {
        {heading, COLUMN_NUMBER}, {"samples", COLUMN_NUMBER}, {label, COLUMN_TEXT}, {0}};
    CLEANUP(table_deinit) struct table table = {.columns = columns};
    const json_t *rows = json_object_get(answer, "values");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        table_add_row(&table);
        table_set(&table, 0, TINT_NONE, format_cost(&metric, number_of(row, "total")).text);
        table_set(&table, 1, TINT_NONE, format_count(number_of(row, "samples")).text);
        table_set(&table, 2, TINT_NONE, text_of(json_object_get(row, "value")));
    }
    if (json_array_size(rows))
        table_write(&table, terminal);
    else
        cli_note("no matching samples have the label '%s'; --since takes a longer range", label);
}

static void print_labels(const json_t *answer, const struct terminal *terminal)
{
    static const char *const kinds[] = {"labels", "metrics"};
    for (size_t kind = 0; kind < ARRAY_SIZE(kinds); kind++) {
        const json_t *names = json_object_get(answer, kinds[kind]);
        terminal_line(terminal, TINT_BOLD, "%s:", kinds[kind]);
        for (size_t i = 0; i < json_array_size(names); i++)
            terminal_line(terminal, TINT_NONE, "  %s", text_of(json_array_get(names, i)));
    }
}

/** The server adds up a list itself, and knows only the selector, the range and the metric. */
static void warn_of_unused_options(const struct args *args)
{
    for (const struct cli_option *option = report_options; option->name; option++)
        if (args_has(args, option->name) && !text_equal(option->name, "json"))
            cli_warn("--%s does not apply to a list, only to a report", option->name);
    for (const struct cli_option *filter = filter_options; filter->name; filter++)
        if (args_has(args, filter->name) && !text_equal(filter->name, "metric"))
            cli_warn("--%s does not apply to a list; narrow it with a selector, or use --by "
                     "label:KEY",
                     filter->name);
}

/** Lists the values of `label`, or for NULL the labels. */
static struct error *list(const struct args *args, const char *label)
{
    warn_of_unused_options(args);
    CLEANUP(buffer_deinit) struct buffer path = {0};
    buffer_append_text(&path, label ? API_VALUES : API_LABELS);
    http_append_parameter(&path, "label", label ?: "");
    http_append_parameter(&path, "metric", args_text(args, "metric", ""));
    CLEANUP(http_reply_deinit) struct http_reply reply = {0};
    TRY(ask(args, &path, &reply));
    json_t *answer = json_loadb(buffer_text(&reply.body), reply.body.size, 0, NULL);
    if (!answer)
        return error_new(ERROR_CORRUPT, "the answer is not JSON: is that a Sonde server?");
    if (args_has(args, "json")) {
        json_write_and_release(answer, stdout);
        return NULL;
    }
    CLEANUP(pager_close) struct pager pager = {0};
    struct error *err = pager_open(args, &pager);
    if (!err && label)
        print_values(answer, label, &pager.terminal);
    else if (!err)
        print_labels(answer, &pager.terminal);
    json_decref(answer);
    return err;
}

/** The server adds up over every label but those that an option here goes on to use. */
static void add_kept_labels(const struct args *args, const struct report_request *request,
                            struct buffer *path)
{
    CLEANUP(vec_deinit) string_vec uses = {0};
    args_all(args, "keep", &uses);
    args_all(args, "label", &uses);
    if (request->table.by == BY_LABEL)
        VEC_PUSH(&uses, request->table.label);
    CLEANUP(buffer_deinit) struct buffer keys = {0};
    VEC_EACH (use, &uses)
        buffer_printf(&keys, "%.*s,", (int)strcspn(*use, "="), *use);
    http_append_parameter(path, "keep", buffer_text(&keys));
}

static struct error *check_request(const struct args *args, const struct report_request *request)
{
    if (request->table.by == BY_THREAD || request->table.by == BY_PROCESS ||
        args_has(args, "thread") || args_has(args, "process"))
        return error_hint(error_new(ERROR_USAGE, "a server keeps no threads or processes"),
                          "use labels: --by label:host, or a selector");
    if (args_has(args, "time"))
        return error_new(ERROR_USAGE, "choose the time with --since and --until");
    return NULL;
}

static struct error *fetch(const struct args *args, const struct report_request *request,
                           struct input *input)
{
    CLEANUP(buffer_deinit) struct buffer path = {0};
    buffer_append_text(&path, API_PROFILE);
    add_kept_labels(args, request, &path);
    CLEANUP(http_reply_deinit) struct http_reply reply = {0};
    TRY(ask(args, &path, &reply));
    struct profile *profile = NULL;
    TRY(error_wrap(sonde_file_read(buffer_text(&reply.body), reply.body.size,
                                   &(struct sonde_read_options){.require_whole = true}, &profile),
                   "the server's answer"));
    return input_adopt(args, profile, input);
}

static struct error *run_query(struct args *args)
{
    TRY(args_expect_operands(args, 0, 1));
    bool writes = args_has(args, "output") || args_has(args, "format");
    if (args_has(args, "services") + args_has(args, "labels") + args_has(args, "values") + writes >
        1)
        return error_new(ERROR_USAGE, "choose one of --services, --labels, --values and -o");
    if (args_has(args, "labels"))
        return list(args, NULL);
    if (args_has(args, "services") || args_has(args, "values"))
        return list(args, args_text(args, "values", LABEL_SERVICE));

    const char *path = args_text(args, "output", NULL);
    const struct output_format *format = NULL;
    if (writes)
        TRY(output_choose_format(args_text(args, "format", NULL), path, "sonde", &format));
    struct report_request request;
    TRY(report_parse_request(args, &request));
    TRY(check_request(args, &request));
    CLEANUP(input_deinit) struct input input = {0};
    TRY(fetch(args, &request, &input));
    if (!format)
        return report_print(args, &request, &input);
    VEC_EACH (warning, &input.profile->warnings)
        cli_warn("%s", profile_text(input.profile, *warning));
    struct output_request output = output_request_for(&input);
    return output_write(format, &output, path);
}

static const struct cli_option name_options[] = {
    {"full-names", 0, NULL, "Show template arguments and parameters in full"},
    {0},
};

/** A server keeps no threads, processes or times within a profile. */
static const struct cli_option amendments[] = {
    {"by", 0, "KEY", "Group by function (the default), line, file, module or label:KEY",
     .suggestions = "function|line|file|module|label:"},
    {"thread"},
    {"process"},
    {"time"},
    {0},
};

const struct command query_command = {
    .name = "query",
    .summary = "Merge all of a server's profiles that match a selector and a time",
    .usage = "--server URL [SELECTOR] [--since TIME] [--until TIME] [-o FILE] [OPTIONS]",
    .description =
        "A selector is a list of conditions on labels, with = != =~ and !~. A pattern must match "
        "the whole value, and a bare name stands for a service. Without -o or -f the result is "
        "printed as `sonde report` prints it. A saved result works with every other command.",
    .examples = "sonde query --server http://localhost:4040 --services\n"
                "sonde query --server URL '{service=\"shop\", host=~\"web.*\"}' --since 8h\n"
                "sonde query --server URL shop --since 2d --until 1d -o yesterday.sonde\n"
                "sonde query --server URL shop --by label:host",
    .groups = {{"Server", remote_options},
               {"Query", query_options},
               {"Report", report_options},
               {"Display", display_options},
               {"Names", name_options},
               {"Filters", filter_options}},
    .amendments = amendments,
    .run = run_query,
};
