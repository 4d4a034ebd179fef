#include "fleet/agent/sender.h"

#include "base/random.h"
#include "base/text.h"
#include "fleet/api.h"
#include "fleet/pause.h"

#define FIRST_BACKOFF_NS (250 * NS_PER_MS)
#define MAX_BACKOFF_NS (60 * NS_PER_SECOND)
#define FLUSH_NS (10 * NS_PER_SECOND)
#define REPEAT_NOTICE_NS (600 * NS_PER_SECOND)
#define UPLOAD_TIMEOUT_MS 60000
#define NOT_STOPPING UINT64_MAX

/** Says a thing once, and again only if it changes or much time has passed. */
struct complaint {
    uint64_t subject;
    uint64_t quiet_until_ns; // 0 if there is none
};

struct sender {
    const struct remote *remote;
    void (*notice)(const char *text);
    pthread_t thread;
    _Atomic uint64_t give_up_ns;
    struct complaint about_server; // the thread's
    struct complaint about_spool;  // the caller's
    struct pause pause;            // its lock guards the spool
    struct spool *spool;
};

static void complain(const struct sender *sender, struct complaint *complaint, uint64_t subject,
                     const struct error *err, const char *outcome)
{
    if (subject == complaint->subject && monotonic_ns() < complaint->quiet_until_ns)
        return;
    *complaint = (struct complaint){subject, monotonic_ns() + REPEAT_NOTICE_NS};
    CLEANUP(free_p)
    char *text =
        xasprintf("%s%s%s%s", err->message, err->hint ? "; " : "", err->hint ?: "", outcome);
    sender->notice(text);
}

/** False if the upload is to be sent again. */
static bool deliver(struct sender *sender, struct bytes upload)
{
    struct http_call call = {.url = API_UPLOAD,
                             .body = &upload,
                             .timeout_ms = UPLOAD_TIMEOUT_MS,
                             .give_up_ns = &sender->give_up_ns};
    CLEANUP(http_reply_deinit) struct http_reply reply = {0};
    CLEANUP(error_destroy_p) struct error *err = remote_call(sender->remote, call, &reply);
    if (!err) {
        if (sender->about_server.quiet_until_ns)
            sender->notice("the server takes profiles again");
        sender->about_server = (struct complaint){0};
        return true;
    }
    // Every other failure may pass, or be mended by an operator.
    bool hopeless = reply.status == HTTP_BAD_REQUEST || reply.status == HTTP_CONTENT_TOO_LARGE;
    complain(sender, &sender->about_server, (uint64_t)reply.status, err,
             hopeless ? "; that profile is dropped" : "; profiles are kept and will be sent again");
    return hopeless;
}

static bool is_stopping(const struct sender *sender)
{
    return sender->give_up_ns != NOT_STOPPING;
}

/** Waits between a half and the whole of `backoff_ns`, so that a fleet does not return as one. */
static void back_off(struct sender *sender, uint64_t backoff_ns)
{
    struct random random = {clock_ns(CLOCK_REALTIME)};
    uint64_t until_ns = monotonic_ns() + backoff_ns - random_below(&random, backoff_ns / 2);
    while (!is_stopping(sender) && monotonic_ns() < until_ns)
        pause_until(&sender->pause, until_ns);
}

static void *send_all(void *context)
{
    struct sender *sender = context;
    uint64_t backoff_ns = FIRST_BACKOFF_NS;
    pthread_mutex_lock(&sender->pause.lock);
    while (monotonic_ns() < sender->give_up_ns) {
        bool last_chance = is_stopping(sender);
        CLEANUP(buffer_deinit) struct buffer upload = {0};
        uint64_t number = spool_peek(sender->spool, &upload);
        bool done = false;
        if (number) {
            pthread_mutex_unlock(&sender->pause.lock);
            done = deliver(sender, buffer_bytes(&upload));
            pthread_mutex_lock(&sender->pause.lock);
        }
        if (done) {
            spool_remove(sender->spool, number);
            backoff_ns = FIRST_BACKOFF_NS;
        } else if (last_chance) {
            break;
        } else if (number) {
            back_off(sender, backoff_ns);
            backoff_ns = MIN(2 * backoff_ns, MAX_BACKOFF_NS);
        } else {
            pthread_cond_wait(&sender->pause.news, &sender->pause.lock);
        }
    }
    pthread_mutex_unlock(&sender->pause.lock);
    return NULL;
}

struct error *sender_start(const struct remote *remote, struct spool *spool,
                           void (*notice)(const char *text), struct sender **out)
{
    CLEANUP(free_p) struct sender *sender = xmalloc(sizeof(*sender));
    *sender = (struct sender){remote, notice, .give_up_ns = NOT_STOPPING, .spool = spool};
    pause_init(&sender->pause);
    int code = pthread_create(&sender->thread, NULL, send_all, sender);
    if (code)
        return error_errno(code, "cannot start a thread");
    *out = TAKE(sender);
    return NULL;
}

void sender_add(struct sender *sender, struct bytes upload)
{
    pthread_mutex_lock(&sender->pause.lock);
    CLEANUP(error_destroy_p) struct error *err = spool_add(sender->spool, upload);
    pthread_cond_signal(&sender->pause.news);
    pthread_mutex_unlock(&sender->pause.lock);
    if (err)
        complain(sender, &sender->about_spool, err->kind, err, "");
}

void sender_destroy(struct sender *sender)
{
    if (!sender)
        return;
    pthread_mutex_lock(&sender->pause.lock);
    sender->give_up_ns = monotonic_ns() + FLUSH_NS;
    pthread_cond_signal(&sender->pause.news);
    pthread_mutex_unlock(&sender->pause.lock);
    pthread_join(sender->thread, NULL);
    free(sender);
}
