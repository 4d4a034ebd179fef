#include "cli/findings.h"

#include "base/text.h"
#include "cli/pager.h"

struct error *findings_init(struct findings *findings, const struct args *args)
{
    const char *path = args_text(args, "output", NULL);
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
