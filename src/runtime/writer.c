#include "runtime/writer.h"

#include "runtime/connect.h"
#include "runtime/system.h"
#include "runtime/text.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum {
    WAIT_STEP_NS = 200000,
    STEPS_BETWEEN_CHECKS = 500, // of whether the recorder lives: every 0.1 s
    LOSSES_BETWEEN_CHECKS = 1024,
    STEPS_BEFORE_GIVING_UP = 50000,
};

/**
 * Lives on a page that fork wipes. A child therefore writes nothing into its parent's channel,
 * even from another library's fork handler, or after a bare clone() that runs no handlers.
 */
struct connection {
    struct channel *channel;
    uint64_t identity;
    _Atomic uint64_t stuck_tail; // plus one: where the recorder stood when a writer gave up
};

static uint64_t settings[CHANNEL_SETTING_COUNT];
static struct channel_doorbell doorbell __attribute__((used)) = {.mark = CHANNEL_DOORBELL_MARK};
static bool was_invited; // a recorder that did not start the program may never hold it up
static struct connection unconnected;
static struct connection *connection = &unconnected;
static struct channel *mapped_channel; // unlike `connection`, still known to a child

static bool parse_settings(const char *text)
{
    for (int i = 0; i < CHANNEL_SETTING_COUNT; i++) {
        settings[i] = text_read_number(&text, 16);
        if (*text++ != (i + 1 < CHANNEL_SETTING_COUNT ? ',' : '\0'))
            return false;
    }
    return settings[CHANNEL_SETTING_VERSION] == CHANNEL_VERSION;
}

static bool open_channel(bool is_fork)
{
    mapped_channel = connect_to_recorder(settings[CHANNEL_SETTING_ADDRESS],
                                         settings[CHANNEL_SETTING_TOKEN], is_fork);
    *connection = (struct connection){.channel = mapped_channel, .identity = system_random()};
    return mapped_channel != NULL;
}

static bool open_first_channel(void)
{
    struct connection *page = connection == &unconnected ? system_map(PAGE_BYTES) : connection;
    if (!page)
        return false;
    SYSTEM_CALL(SYS_madvise, page, PAGE_BYTES, MADV_WIPEONFORK);
    connection = page;
    return open_channel(false);
}

bool writer_start(void)
{
    const char *text = system_variable(CHANNEL_VARIABLE);
    return text && parse_settings(text) && open_first_channel();
}

void writer_answer_doorbell(void)
{
    if (LIKELY(!doorbell.is_rung) || !atomic_exchange(&doorbell.is_rung, false))
        return;
    if (doorbell.settings[CHANNEL_SETTING_VERSION] != CHANNEL_VERSION ||
        (writer_is_connected() && !connect_is_refused(settings[CHANNEL_SETTING_ADDRESS])))
        return;
    // Other threads may be amid a record in the old channel, so only its memory can go.
    connection->channel = NULL;
    if (mapped_channel)
        SYSTEM_CALL(SYS_mmap, mapped_channel, sizeof(*mapped_channel), PROT_READ | PROT_WRITE,
                    MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    memcpy(settings, doorbell.settings, sizeof(settings));
    was_invited = true;
    open_first_channel();
}

void writer_after_fork(void)
{
    if (!mapped_channel)
        return;
    system_unmap(mapped_channel, sizeof(*mapped_channel));
    open_channel(true);
}

uint64_t writer_setting(enum channel_setting setting)
{
    return settings[setting];
}

bool writer_has_feature(enum channel_feature feature)
{
    return writer_is_connected() && (settings[CHANNEL_SETTING_FEATURES] & feature);
}

struct channel *writer_channel(void)
{
    struct channel *channel = connection->channel;
    if (!channel || atomic_load_explicit(&channel->closed, memory_order_relaxed))
        return NULL;
    return channel;
}

bool writer_is_connected(void)
{
    return writer_channel() != NULL;
}

uint64_t writer_identity(void)
{
    return connection->identity;
}

/** A recorder that is killed has no chance to close the channel. */
static void close_if_abandoned(struct channel *channel)
{
    if (connect_is_refused(settings[CHANNEL_SETTING_ADDRESS]))
        channel->closed = true;
}

/** A recorder that is stopped holds the program up once, for ten seconds or so. */
static struct channel_record *wait_for_room(struct channel *channel, size_t size)
{
    uint64_t tail = channel->tail;
    if (connection->stuck_tail == tail + 1)
        return NULL;
    for (int step = 1; !channel->closed; step++) {
        SYSTEM_CALL(SYS_nanosleep, &(struct timespec){.tv_nsec = WAIT_STEP_NS});
        struct channel_record *record = channel_reserve(channel, size);
        if (record)
            return record;
        if (step % STEPS_BETWEEN_CHECKS == 0)
            close_if_abandoned(channel);
        if (channel->tail != tail) {
            tail = channel->tail;
            step = 0;
        } else if (step == STEPS_BEFORE_GIVING_UP) {
            connection->stuck_tail = tail + 1;
            break;
        }
    }
    return NULL;
}

void *writer_reserve(size_t size, enum channel_loss loss)
{
    struct channel *channel = writer_channel();
    if (!channel)
        return NULL;
    struct channel_record *record = channel_reserve(channel, size);
    if (!record && loss != CHANNEL_LOST_SAMPLES && !was_invited)
        record = wait_for_room(channel, size);
    if (!record) {
        if (channel->lost[loss]++ % LOSSES_BETWEEN_CHECKS == 0)
            close_if_abandoned(channel);
        return NULL;
    }
    record->tid = system_thread_id();
    record->time_ns = loss == CHANNEL_LOST_HEAP_EVENTS ? system_recent_time_ns() : system_time_ns();
    return record;
}

void writer_send_mark(enum channel_kind kind)
{
    struct channel_record *record = writer_reserve(sizeof(*record), CHANNEL_LOST_OTHER);
    if (record)
        channel_commit(record, kind);
}

void writer_count_loss(enum channel_loss loss)
{
    struct channel *channel = writer_channel();
    if (channel)
        channel->lost[loss]++;
}
