/* The input is the ring of a process that can write anything. The recorder gets what comes out. */
#include <string.h>
#include <sys/mman.h>

#include "capture/runtime/image.h"
#include "fuzz.h"
#include "profile/profile.h"
#include "record/recorder.h"

enum {
    NO_SUCH_PID = 0x7fffff00,
    WORD = sizeof(uint64_t),
};

static void add_event(void *recorder, const struct raw_event *event)
{
    struct raw_event copy = *event;
    // A path would make the recorder open one of this machine's files.
    if (copy.kind == RAW_MAPPING && strlen(copy.mapping.path) > 0)
        copy.mapping.path = "";
    recorder_add(recorder, &copy);
}

static struct channel *fill_channel(const uint8_t *data, size_t size)
{
    struct channel *channel =
        mmap(NULL, sizeof(*channel), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (channel == MAP_FAILED)
        abort();
    memcpy(channel->ring, data, MIN(size, sizeof(channel->ring)));
    memcpy(channel->counters, data, MIN(size, sizeof(channel->counters)));
    memcpy((void *)channel->lost, data, MIN(size, sizeof(channel->lost)));
    channel->main_clock_ns = channel->ring[1];
    channel->head = size / WORD;
    return channel;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct recorder *recorder = recorder_create(&(struct recorder_options){0});
    const struct event_sink sink = {add_event, recorder};
    struct image_context context = {
        .features = CHANNEL_FEATURE_TIMER | CHANNEL_FEATURE_HEAP | CHANNEL_FEATURE_CALLS,
        .heap_interval_bytes = size % 2 ? 128 * KIB : 0,
        .tells_mappings = true,
        .is_enabled = true,
    };
    struct channel_hello hello = {.own_pid = NO_SUCH_PID, .name = "sixteen letters!"};
    struct channel *before_exec = fill_channel(data, size), *after_exec = fill_channel(data, size);

    struct image *first = image_create(&context, NO_SUCH_PID, &hello, before_exec, NULL, &sink);
    image_drain(first, &sink);
    struct image *second = image_create(&context, NO_SUCH_PID, &hello, after_exec, first, &sink);
    image_destroy(first);
    image_drain(second, &sink);
    image_finish(second, false, &sink);
    image_destroy(second);

    profile_destroy(recorder_take_profile(recorder));
    recorder_destroy(recorder);
    munmap(before_exec, sizeof(struct channel));
    munmap(after_exec, sizeof(struct channel));
    return 0;
}
