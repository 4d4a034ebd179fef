#include "cli/findings.h"

#include "base/text.h"
#include "cli/messages.h"
#include "cli/pager.h"

struct error *findings_init(struct findings *findings, const struct args *args)
{
    const char *path = args_text(args, "output", NULL);
    findings->is_json = args_has(args, "json");
    findings->terminal = terminal_of(args->wrapped && !path ? stderr : stdout);
    if (!path || text_equal(path, "-"))
        return NULL;
    TRY(output_file_create(path, &findings->file));
    if (!text_ends_with(path, ".json") && !text_ends_with(path, ".txt"))
        error_destroy(output_choose_format(NULL, path, NULL, &findings->format));
    if (findings->format)
        findings->terminal = terminal_of(args->wrapped ? stderr : stdout);
    else
        findings->terminal = (struct terminal){output_file_stream(findings->file)};
    return NULL;
}

bool findings_allow_messages(const struct findings *findings)
{
    return !findings->is_json || findings->terminal.out != stderr;
}

void findings_warn(const struct findings *findings, const struct profile *profile)
{
    if (findings_allow_messages(findings))
        VEC_EACH (warning, &profile->warnings)
            cli_warn("%s", profile_text(profile, *warning));
}

struct error *findings_finish(struct findings *findings, const struct profile *profile)
{
    if (!findings->file)
        return NULL;
    if (findings->format) {
        struct output_request request = {.profile = profile};
        TRY(profile_metric_view(profile, NULL, &request.options.metric));
        TRY(output_write_stream(findings->format, &request, output_file_stream(findings->file)));
    }
    return output_file_commit(findings->file);
}

void findings_deinit(struct findings *findings)
{
    output_file_destroy(findings->file);
}
