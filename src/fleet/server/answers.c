#include "fleet/server/answers.h"

#include "base/clock.h"
#include "fleet/server/merge.h"
#include "fleet/server/summary.h"
#include "format/writers.h"
#include "profile/sonde_file.h"
#include "report/html.h"

#define BINARY_TYPE "application/octet-stream"
#define TEXT_TYPE "text/plain; charset=utf-8"

/** A stream whose bytes become a response. */
struct reply {
    FILE *stream;
    char *bytes;
    size_t size;
};

static FILE *reply_open(struct reply *reply)
{
    return reply->stream = must_allocate(open_memstream(&reply->bytes, &reply->size));
}

static void reply_send(struct reply *reply, struct http_request *request, const char *type)
{
    if (fflush(reply->stream) != 0 || ferror(reply->stream))
        out_of_memory();
    http_respond(request, HTTP_OK, type, reply->bytes, reply->size);
}

static void reply_deinit(struct reply *reply)
{
    if (reply->stream)
        fclose(reply->stream);
    free(reply->bytes);
}

struct error *answer_page(struct server *server, struct http_request *request)
{
    (void)server;
    CLEANUP(reply_deinit) struct reply reply = {0};
    html_write_empty_page(reply_open(&reply));
    reply_send(&reply, request, "text/html; charset=utf-8");
    return NULL;
}

struct error *answer_health(struct server *server, struct http_request *request)
{
    struct store *store = server->options.store;
    struct horizons horizons;
    CLEANUP(error_destroy_p) struct error *err = store->ops->horizons(store, &horizons);
    if (err) // anyone may ask, so the cause goes to the log alone
        server_warn(server, "the store is not healthy", err);
    http_respond_text(request, err ? HTTP_UNAVAILABLE : HTTP_OK,
                      err ? "the store cannot be read\n" : "ok\n");
    return NULL;
}

struct error *answer_metrics(struct server *server, struct http_request *request)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    counters_format(&server->counters, &text);
    http_respond(request, HTTP_OK, "text/plain; version=0.0.4", text.data, text.size);
    return NULL;
}

/** NULL for an empty one too. */
static const char *parameter(const struct http_request *request, const char *name)
{
    const char *value = http_request_parameter(request, name);
    return value && *value ? value : NULL;
}

/** Replaces the parts of `query` that the request gives under these names. */
static struct error *amend_query(const struct http_request *request, const char *selector_name,
                                 const char *from_name, const char *to_name, struct query *query)
{
    int64_t now_s = time_now_s();
    const char *from = parameter(request, from_name);
    const char *to = parameter(request, to_name);
    query->selector = parameter(request, selector_name) ?: query->selector;
    int64_t length_s = query->range.to_s - query->range.from_s;
    if (to && !text_equal(to, "now"))
        TRY(time_parse(to, now_s, &query->range.to_s));
    else if (to)
        query->range.to_s = now_s + 1;
    query->range.from_s = MAX(query->range.to_s - length_s, 0);
    return from ? time_parse(from, now_s, &query->range.from_s) : NULL;
}

static struct error *read_query(const struct server *server, const struct http_request *request,
                                struct query *query)
{
    int64_t end_s = time_now_s() + 1; // the present second counts
    *query = (struct query){.selector = "",
                            .range = {end_s - HOUR_S, end_s},
                            .deadline_ns = monotonic_ns() + server->options.query_timeout_ns};
    return amend_query(request, "selector", "from", "to", query);
}

static struct error *merge_and_name(struct server *server, const struct http_request *request,
                                    const struct query *query, struct profile **out)
{
    CLEANUP(free_p) char *list = xstrdup(parameter(request, "keep") ?: "");
    CLEANUP(vec_deinit) string_vec kept = {0};
    for (char *rest = list; rest && *rest;)
        VEC_PUSH(&kept, strsep(&rest, ","));
    if (kept.count > MAX_LABELS)
        return error_new(ERROR_LIMIT, "more than %d labels are to be kept", MAX_LABELS);
    TRY(merge_query(server->options.store, query, &kept, out));
    return namer_name(server->namer, out, query->deadline_ns);
}

static struct error *write_for_viewer(struct server *server, const struct http_request *request,
                                      struct query query, const struct profile *profile, FILE *out)
{
    CLEANUP(profile_destroy_p) struct profile *base = NULL;
    if (parameter(request, "base_selector") || parameter(request, "base_from") ||
        parameter(request, "base_to")) {
        TRY(amend_query(request, "base_selector", "base_from", "base_to", &query));
        TRY(error_wrap(merge_and_name(server, request, &query, &base), "the baseline"));
    }
    struct html_options options = {.base = base, .metric = parameter(request, "metric")};
    return html_write_payload(profile, &options, out);
}

static struct error *export_with(format_writer *writer, const struct http_request *request,
                                 const struct profile *profile, FILE *out)
{
    const char *metric = parameter(request, "metric");
    struct write_options options = {.metric_given = metric};
    TRY(profile_metric_view(profile, metric, &options.metric));
    return writer(profile, &options, out);
}

struct error *answer_profile(struct server *server, struct http_request *request)
{
    struct query query;
    TRY(read_query(server, request, &query));
    CLEANUP(profile_destroy_p) struct profile *profile = NULL;
    TRY(merge_and_name(server, request, &query, &profile));

    const char *format = parameter(request, "format") ?: "sonde";
    CLEANUP(reply_deinit) struct reply reply = {0};
    FILE *out = reply_open(&reply);
    if (text_equal(format, "sonde"))
        TRY(sonde_file_write(profile, out));
    else if (text_equal(format, "viewer"))
        TRY(write_for_viewer(server, request, query, profile, out));
    else if (text_equal(format, "pprof"))
        TRY(export_with(pprof_write, request, profile, out));
    else if (text_equal(format, "folded"))
        TRY(export_with(folded_write, request, profile, out));
    else
        return error_new(ERROR_USAGE, "the format is sonde, pprof or folded, not '%s'", format);
    reply_send(&reply, request, text_equal(format, "folded") ? TEXT_TYPE : BINARY_TYPE);
    return NULL;
}

typedef struct error *summarizer(const struct match *match, const struct http_request *request,
                                 json_t **out);

struct summary_job {
    summarizer *summarize;
    const struct http_request *request;
    char *text;
};

static struct error *summarize_match(const struct match *match, void *context)
{
    struct summary_job *job = context;
    json_t *answer = NULL;
    TRY(job->summarize(match, job->request, &answer));
    free(job->text);
    job->text = must_allocate(json_dumps(answer, JSON_COMPACT));
    json_decref(answer);
    return NULL;
}

static struct error *answer_json(struct server *server, struct http_request *request,
                                 summarizer *summarize)
{
    struct query query;
    TRY(read_query(server, request, &query));
    struct summary_job job = {.summarize = summarize, .request = request};
    struct error *err = match_read(server->options.store, &query, summarize_match, &job);
    if (!err)
        http_respond(request, HTTP_OK, "application/json", job.text, strlen(job.text));
    free(job.text);
    return err;
}

static struct error *list_services(const struct match *match, const struct http_request *request,
                                   json_t **out)
{
    return summary_values(match, parameter(request, "metric"), LABEL_SERVICE, out);
}

static struct error *list_labels(const struct match *match, const struct http_request *request,
                                 json_t **out)
{
    (void)request;
    return summary_labels(match, out);
}

static struct error *list_values(const struct match *match, const struct http_request *request,
                                 json_t **out)
{
    const char *label = parameter(request, "label");
    if (!label)
        return error_new(ERROR_USAGE, "the parameter 'label' is missing");
    return summary_values(match, parameter(request, "metric"), label, out);
}

static struct error *list_times(const struct match *match, const struct http_request *request,
                                json_t **out)
{
    const char *step = parameter(request, "step");
    int64_t step_s = summary_choose_step(&match->scope);
    if (step) {
        uint64_t step_ns = 0;
        TRY(error_wrap(parse_duration(step, &step_ns), "the step"));
        step_s = (int64_t)MAX(step_ns / NS_PER_SECOND, 1);
    }
    return summary_timeline(match, parameter(request, "metric"), step_s, out);
}

struct error *answer_services(struct server *server, struct http_request *request)
{
    return answer_json(server, request, list_services);
}

struct error *answer_labels(struct server *server, struct http_request *request)
{
    return answer_json(server, request, list_labels);
}

struct error *answer_values(struct server *server, struct http_request *request)
{
    return answer_json(server, request, list_values);
}

struct error *answer_timeline(struct server *server, struct http_request *request)
{
    return answer_json(server, request, list_times);
}
