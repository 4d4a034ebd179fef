#include "fleet/server/ingest.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/random.h>

#include "base/clock.h"
#include "fleet/api.h"
#include "fleet/selector.h"
#include "fleet/server/pyroscope.h"
#include "format/format.h"
#include "profile/facts.h"
#include "profile/sonde_file.h"

#define MAX_CLOCK_LEAD_S HOUR_S
#define MAX_WAITING_SIZE (512 * MIB)
#define GZIP_MAGIC "\x1f\x8b"

/** What a route makes of a request. */
struct upload {
    struct bytes body; // the profile as it was sent
    struct profile *profile;
    label_vec labels;
    const char *time; // as given, or NULL

    // What `body` and `labels` borrow from.
    struct buffer form_field;
    struct selector *selector;
    struct arena text;
};

typedef struct error *upload_reader(const struct http_request *request, size_t max_expanded_size,
                                    struct upload *upload);

static void upload_deinit(struct upload *upload)
{
    profile_destroy(upload->profile);
    vec_deinit(&upload->labels);
    buffer_deinit(&upload->form_field);
    selector_destroy(upload->selector);
    arena_deinit(&upload->text);
}

/** A person reading a file is warned of lines that were skipped; a sender must be refused. */
static struct error *read_foreign(const struct read_options *options, struct upload *upload)
{
    TRY(format_read_memory(upload->body.data, upload->body.size, options, &upload->profile));
    const struct profile *profile = upload->profile;
    if (profile->warnings.count && text_equal(profile_fact(profile, FACT_FORMAT) ?: "", "folded"))
        return error_new(ERROR_CORRUPT, "nothing was stored. %s",
                         profile_text(profile, profile->warnings.items[0]));
    return NULL;
}

static struct error *read_native(const struct http_request *request, size_t max_expanded_size,
                                 struct upload *upload)
{
    struct bytes body = upload->body;
    if (sonde_file_detect(body.data, body.size)) {
        struct sonde_read_options options = {max_expanded_size, .require_whole = true};
        TRY(sonde_file_read(body.data, body.size, &options, &upload->profile));
    } else {
        struct read_options options = {.max_expanded_size = max_expanded_size};
        TRY(read_foreign(&options, upload));
    }
    upload->time = http_request_parameter(request, "time");
    const char *labels =
        http_request_parameter(request, "labels") ?: profile_fact(upload->profile, FACT_LABELS);
    if (!labels)
        return error_hint(error_new(ERROR_USAGE, "the parameter 'labels' is missing"),
                          "add one such as labels=service=shop,host=web1");
    TRY(selector_parse(labels, &upload->selector));
    return selector_labels(upload->selector, &upload->labels);
}

/** Also narrows the upload's body to the profile, if that came in a form. */
static const char *choose_pyroscope_format(const struct http_request *request,
                                           struct upload *upload)
{
    const char *format = http_request_parameter(request, "format");
    if (http_request_form_field(request, "profile", &upload->form_field)) {
        upload->body = buffer_bytes(&upload->form_field);
        return format ?: "pprof";
    }
    bool packed = upload->body.size >= strlen(GZIP_MAGIC) &&
                  memcmp(upload->body.data, GZIP_MAGIC, strlen(GZIP_MAGIC)) == 0;
    return format
               ?: packed && !http_request_header(request, "Content-Encoding") ? "pprof"
                                                                              : "folded";
}

static struct error *read_pyroscope(const struct http_request *request, size_t max_expanded_size,
                                    struct upload *upload)
{
    struct pyroscope_upload given = {.units = http_request_parameter(request, "units"),
                                     .rate = http_request_parameter(request, "sampleRate")};
    TRY(pyroscope_parse_name(http_request_parameter(request, "name") ?: "", &upload->text,
                             &upload->labels, &given.type));
    upload->time = http_request_parameter(request, "from");
    struct read_options options = {.max_expanded_size = max_expanded_size, .allow_empty = true};
    options.format = choose_pyroscope_format(request, upload);
    if (!upload->body.size) { // an idle program
        upload->profile = profile_create();
        return NULL;
    }
    TRY(read_foreign(&options, upload));
    if (text_equal(options.format, "folded"))
        return pyroscope_weigh_folded(upload->profile, &given);
    pyroscope_mark_snapshots(upload->profile);
    return NULL;
}

/** An upload that states its time is known by its content, so that sending it again is harmless. */
static struct error *identify(const struct upload *upload, struct batch *batch)
{
    int64_t now_s = time_now_s();
    if (!upload->time && !upload->profile->start_ns) {
        batch->time_s = now_s;
        return getrandom(&batch->upload_id, sizeof(batch->upload_id), 0) < 0
                   ? error_errno(errno, "cannot get a random number")
                   : NULL;
    }
    // Content is hashed in the form that it was sent in; the series tell what it was sent as.
    batch->upload_id = hash_bytes(upload->body.data, upload->body.size);
    VEC_EACH (chunk, &batch->chunks)
        batch->upload_id = hash_pair(batch->upload_id, chunk->series_hash);
    batch->time_s = (int64_t)(upload->profile->start_ns / NS_PER_SECOND);
    return upload->time ? time_parse(upload->time, now_s, &batch->time_s) : NULL;
}

static struct error *check_time(const struct server *server, int64_t time_s)
{
    int64_t now_s = time_now_s();
    if (time_s > now_s + MAX_CLOCK_LEAD_S)
        return error_hint(error_new(ERROR_USAGE, "the upload's time, %s, lies in the future",
                                    time_format(time_s).text),
                          "check the sender's clock");
    int64_t oldest_s = now_s - server->options.retention.detail_age_s;
    oldest_s = MAX(oldest_s, server->detail_horizon_s);
    if (time_s < oldest_s)
        return error_hint(error_new(ERROR_USAGE, "the upload's time, %s, is before %s",
                                    time_format(time_s).text, time_format(oldest_s).text),
                          "the server takes nothing older than its --detail-retention");
    return NULL;
}

static struct error *prepare(const struct server *server, const struct http_request *request,
                             upload_reader *read, struct batch *batch)
{
    CLEANUP(upload_deinit) struct upload upload = {.body = http_request_body(request)};
    TRY(read(request, server->options.max_expanded_size, &upload));
    TRY(batch_fill(batch, upload.profile, &upload.labels));
    TRY(identify(&upload, batch));
    return check_time(server, batch->time_s);
}

static struct error *store_batch(struct server *server, const struct batch *batch)
{
    uint64_t active = 0;
    struct error *err = series_limit_admit(&server->series_limit, batch, time_now_s(), &active);
    server->counters.active_series = active;
    if (err) {
        err->system_errno = EAGAIN;
        return err;
    }
    err = batch->chunks.count ? committer_write(server->committer, batch) : NULL;
    if (err)
        err->kind = ERROR_SYSTEM; // not the upload's fault, so its sender must keep it
    return err;
}

static struct error *ingest(struct server *server, struct http_request *request,
                            upload_reader *read)
{
    CLEANUP(batch_deinit) struct batch batch = {0};
    while (sem_wait(&server->upload_slots) != 0)
        ;
    struct error *err = prepare(server, request, read, &batch);
    // While memory allows, the next upload is read as this one waits for its commit.
    size_t size = batch_size(&batch);
    bool keeps_slot = atomic_fetch_add(&server->waiting_bytes, size) + size > MAX_WAITING_SIZE;
    if (!keeps_slot)
        sem_post(&server->upload_slots);
    if (!err)
        err = store_batch(server, &batch);
    server->waiting_bytes -= size;
    if (keeps_slot)
        sem_post(&server->upload_slots);
    TRY(err);
    server->counters.upload_bytes += http_request_body(request).size;
    VEC_EACH (chunk, &batch.chunks)
        server->counters.samples += points_total(&chunk->by_stack.points).count;
    http_respond_text(request, HTTP_OK, "stored\n");
    return NULL;
}

struct error *ingest_profile(struct server *server, struct http_request *request)
{
    return ingest(server, request, read_native);
}

struct error *ingest_pyroscope(struct server *server, struct http_request *request)
{
    CLEANUP(buffer_deinit) struct buffer earlier = {0};
    if (http_request_form_field(request, "prev_profile", &earlier) && earlier.size)
        return error_new(ERROR_UNSUPPORTED,
                         "cumulative profiles are not accepted: use a release of "
                         "the SDK that sends differences");
    const char *format = http_request_parameter(request, "format");
    if (format && !text_equal(format, "pprof") && !text_equal(format, "folded"))
        return error_new(ERROR_UNSUPPORTED, "the format is pprof or folded, not '%s'", format);
    return ingest(server, request, read_pyroscope);
}
