#include "capture/runtime/source.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"
#include "capture/environment.h"
#include "capture/procfs.h"
#include "capture/runtime/image.h"
#include "capture/runtime/invitations.h"
#include "capture/runtime/listener.h"
#include "capture/runtime/preload.h"
#include "capture/runtime/program_kind.h"
#include "channel/tick.h"

// Writers make no system call, so the rings are polled: more often the faster they fill.
#define SHORTEST_POLL_NS NS_PER_MS
#define LONGEST_POLL_NS (32 * NS_PER_MS)
#define LONGEST_EXACT_POLL_NS (4 * NS_PER_MS) // a burst of allocations fills a ring in twice that
#define LONGEST_HOLD_NS (2 * NS_PER_SECOND)
#define ROLL_CALL_INTERVAL_NS (50 * NS_PER_MS)

enum {
    BUSY_RING_WORDS = CHANNEL_RING_WORDS / 16
};

struct peer {
    pid_t pid;
    struct channel *channel;
    struct image *image;
};

struct runtime_source {
    struct source source;
    struct image_context context;
    uint64_t settings[CHANNEL_SETTING_COUNT];
    struct channel_listener listener;
    struct preload preload;
    struct program_kind program;
    struct invitations invitations; // the recording thread's alone

    VEC(struct peer) peers;
    bool saw_peer;
    uint64_t poll_ns;
    uint64_t roll_call_ns;
};

static struct runtime_source *runtime_of(struct source *source)
{
    return (struct runtime_source *)source;
}

static void peer_deinit(struct peer *peer)
{
    image_destroy(peer->image);
    channel_unmap(peer->channel);
}

static void remove_peer(struct runtime_source *runtime, struct peer *peer)
{
    peer_deinit(peer);
    *peer = runtime->peers.items[--runtime->peers.count];
}

static void add_peer(struct runtime_source *runtime, const struct channel_arrival *arrival,
                     const struct event_sink *sink)
{
    struct peer *earlier = NULL;
    VEC_EACH (peer, &runtime->peers)
        if (peer->pid == arrival->pid)
            earlier = peer;
    // A fork with a known id means that the id was used again. Anything else is an exec.
    struct image *previous = earlier && !arrival->hello.is_fork ? earlier->image : NULL;
    if (earlier && !previous)
        image_finish(earlier->image, false, sink);
    struct image *image = image_create(&runtime->context, arrival->pid, &arrival->hello,
                                       arrival->channel, previous, sink);
    if (earlier)
        remove_peer(runtime, earlier);
    VEC_PUSH(&runtime->peers, (struct peer){arrival->pid, arrival->channel, image});
    runtime->saw_peer = true;
    runtime->poll_ns = SHORTEST_POLL_NS;
}

static void add_arrivals(struct runtime_source *runtime, const struct event_sink *sink)
{
    for (struct channel_arrival arrival; channel_listener_take(&runtime->listener, &arrival);)
        add_peer(runtime, &arrival, sink);
}

/** Seeing through a zombie costs more, and matters only while it would hold a region open. */
static bool has_ended(const struct peer *peer)
{
    if (image_has_open_region(peer->image))
        return !proc_is_running(peer->pid);
    return kill(peer->pid, 0) != 0 && errno == ESRCH;
}

static void remove_ended_peers(struct runtime_source *runtime, const struct event_sink *sink)
{
    CLEANUP(vec_deinit) pid_vec ended = {0};
    VEC_EACH (peer, &runtime->peers)
        if (has_ended(peer))
            VEC_PUSH(&ended, peer->pid);
    if (!ended.count)
        return;
    add_arrivals(runtime, sink); // the last image of one of them may be among these
    for (size_t i = runtime->peers.count; i-- > 0;) {
        struct peer *peer = &runtime->peers.items[i];
        if (pid_vec_has(&ended, peer->pid)) {
            image_finish(peer->image, false, sink);
            remove_peer(runtime, peer);
        }
    }
}

/** A process that is stopped amid a record must not hold up the whole recording. */
static uint64_t earliest_hold_ns(const struct runtime_source *runtime, uint64_t now_ns)
{
    uint64_t earliest_ns = 0;
    VEC_EACH (peer, &runtime->peers) {
        uint64_t held_ns = image_held_ns(peer->image);
        if (held_ns && held_ns + LONGEST_HOLD_NS > now_ns)
            earliest_ns = earliest_ns ? MIN(earliest_ns, held_ns) : held_ns;
    }
    return earliest_ns;
}

static void drain(struct source *source, const struct event_sink *sink)
{
    struct runtime_source *runtime = runtime_of(source);
    add_arrivals(runtime, sink);
    uint64_t most_words = 0;
    VEC_EACH (peer, &runtime->peers) {
        uint64_t words = image_drain(peer->image, sink);
        most_words = MAX(most_words, words);
    }

    uint64_t now_ns = monotonic_ns();
    if (now_ns >= runtime->roll_call_ns) {
        remove_ended_peers(runtime, sink);
        runtime->roll_call_ns = now_ns + ROLL_CALL_INTERVAL_NS;
    }
    const struct image_context *context = &runtime->context;
    bool is_exact = (context->features & CHANNEL_FEATURE_HEAP) && !context->heap_interval_bytes;
    uint64_t longest_ns = is_exact ? LONGEST_EXACT_POLL_NS : LONGEST_POLL_NS;
    runtime->poll_ns =
        most_words >= BUSY_RING_WORDS ? SHORTEST_POLL_NS : MIN(2 * runtime->poll_ns, longest_ns);
    source->held_ns = earliest_hold_ns(runtime, now_ns);
    bool has_work = runtime->peers.count || runtime->listener.waiting.count;
    source->wake_ns = has_work ? now_ns + runtime->poll_ns : 0;
}

static void warn(const struct event_sink *sink, const char *text)
{
    event_emit(
        sink, &(struct raw_event){.kind = RAW_WARNING, .time_ns = monotonic_ns(), .warning = text});
}

static void warn_of_losses(const struct image_context *context, const struct event_sink *sink)
{
    static const char *const consequences[CHANNEL_LOSS_COUNT] = {
        [CHANNEL_LOST_HEAP_EVENTS] = "allocations or frees were not recorded, so the heap's "
                                     "figures are off. Try a larger --heap=BYTES.",
        [CHANNEL_LOST_CALLS] = "calls were not counted: a process has too many distinct calls. "
                               "Instrument less of it.",
        [CHANNEL_LOST_THREADS] = "threads got no timer, and so no samples. Raise `ulimit -i`.",
        [CHANNEL_LOST_OTHER] = "labels or other notes from the program were dropped. A thread can "
                               "have 32 labels, and Sonde must not be stopped for long.",
    };
    for (size_t loss = 0; loss < CHANNEL_LOSS_COUNT; loss++) {
        if (!context->lost[loss] || !consequences[loss])
            continue;
        CLEANUP(free_p)
        char *text = xasprintf("%s %s", format_count(context->lost[loss]).text, consequences[loss]);
        warn(sink, text);
    }
}

static void warn_of_silence(const struct runtime_source *runtime, const struct event_sink *sink)
{
    const struct image_context *context = &runtime->context;
    if (context->features && !runtime->saw_peer) {
        warn(sink, "libsonde.so never reported from the command. It needs a dynamically linked "
                   "program that may open a Unix socket, room under `ulimit -n`, and "
                   "`ulimit -f` of at least 13 MiB.");
        return;
    }
    bool wants_heap = context->features & CHANNEL_FEATURE_HEAP;
    if (wants_heap && runtime->program.is_go)
        warn(sink, "This is a Go program: --heap sees only what its C code allocates. For Go's own "
                   "heap, write a profile with runtime/pprof and open that.");
    else if (wants_heap && !context->saw_allocation && context->heap_interval_bytes)
        warn(sink, "No allocation was sampled: the program allocates little, or does not use "
                   "malloc. Try --heap=all.");
    else if (wants_heap && !context->saw_allocation)
        warn(sink, "No allocation was seen: the program makes none, or does not use malloc.");
    if ((context->features & CHANNEL_FEATURE_CALLS) && !context->saw_call)
        warn(sink, "No calls were counted: the program is not instrumented. Build it with -pg or "
                   "-finstrument-functions, or count chosen functions with `sonde trace`.");
}

static void finish(struct source *source, const struct event_sink *sink)
{
    struct runtime_source *runtime = runtime_of(source);
    VEC_EACH (peer, &runtime->peers) {
        peer->channel->closed = true;
        image_finish(peer->image, proc_is_running(peer->pid), sink);
    }
    warn_of_losses(&runtime->context, sink);
    warn_of_silence(runtime, sink);
}

static struct error *attach(struct source *source, const struct capture_target *target)
{
    struct runtime_source *runtime = runtime_of(source);
    if (target->kind != TARGET_COMMAND)
        invitations_init(&runtime->invitations, target, runtime->settings);
    return NULL;
}

static bool review(struct source *source, struct raw_event *event, const struct code_finder *code)
{
    (void)code;
    invitations_follow(&runtime_of(source)->invitations, event);
    return true;
}

static void set_enabled(struct source *source, bool enabled)
{
    struct image_context *context = &runtime_of(source)->context;
    if (context->is_enabled != enabled)
        context->switched_ns = monotonic_ns();
    context->is_enabled = enabled;
}

static void destroy(struct source *source)
{
    struct runtime_source *runtime = runtime_of(source);
    VEC_EACH (peer, &runtime->peers)
        peer_deinit(peer);
    vec_deinit(&runtime->peers);
    channel_listener_deinit(&runtime->listener);
    preload_deinit(&runtime->preload);
    invitations_deinit(&runtime->invitations);
    free(runtime);
}

/** Why the library cannot be loaded into a program, or NULL. */
static const char *obstacle(struct program_kind program)
{
    if (program.is_static)
        return program.is_go ? "a statically linked Go program" : "statically linked";
    if (program.is_foreign)
        return "not a 64-bit program of this architecture";
    return program.is_privileged ? "set-user-ID or set-group-ID" : NULL;
}

static struct error *check_program(const char *path, struct program_kind program, uint32_t features)
{
    const char *cause = obstacle(program);
    if (cause && (features & CHANNEL_FEATURE_HEAP))
        return error_hint(
            error_new(ERROR_USAGE, "--heap cannot hook the allocator of %s: it is %s", path, cause),
            program.is_go ? "write a heap profile with Go's runtime/pprof, and open that in Sonde"
                          : "use an ordinary, dynamically linked build of it");
    if (cause && (features & CHANNEL_FEATURE_CALLS))
        return error_hint(
            error_new(ERROR_USAGE, "--calls cannot count in %s: it is %s", path, cause),
            "link it dynamically and with -pg, or count chosen functions with `sonde trace`");
    if (!cause && program.is_go && (features & CHANNEL_FEATURE_TIMER))
        cause = "a Go program, which keeps signals and threads to itself";
    if (cause)
        return error_hint(
            error_new(ERROR_UNSUPPORTED, "libsonde.so cannot sample %s: it is %s", path, cause),
            "use --engine ptrace");
    return NULL;
}

static struct error *prepare_command(struct runtime_source *runtime,
                                     const struct capture_options *options)
{
    uint32_t features = runtime->context.features;
    const char *path = options->target.program;
    if (features && path) {
        runtime->program = program_kind_of(path, options->command_uid, options->command_gid);
        TRY(check_program(path, runtime->program, features));
    }
    if (features)
        TRY(preload_init(&runtime->preload, options));
    CLEANUP(buffer_deinit) struct buffer text = {0};
    for (size_t i = 0; i < CHANNEL_SETTING_COUNT; i++)
        buffer_printf(&text, "%s%" PRIx64, i ? "," : "", runtime->settings[i]);
    environment_set(options->environment, CHANNEL_VARIABLE, buffer_text(&text));
    return NULL;
}

static struct error *prepare(struct runtime_source *runtime, const struct capture_options *options)
{
    TRY(channel_listener_init(&runtime->listener));
    runtime->source.poll_fd = runtime->listener.fd;
    runtime->settings[CHANNEL_SETTING_VERSION] = CHANNEL_VERSION;
    runtime->settings[CHANNEL_SETTING_ADDRESS] = runtime->listener.address;
    runtime->settings[CHANNEL_SETTING_TOKEN] = runtime->listener.token;
    runtime->settings[CHANNEL_SETTING_FEATURES] = runtime->context.features;
    runtime->settings[CHANNEL_SETTING_FREQUENCY] = options->frequency_hz;
    runtime->settings[CHANNEL_SETTING_HEAP_INTERVAL] = options->heap_interval_bytes;
    return options->target.kind == TARGET_COMMAND ? prepare_command(runtime, options) : NULL;
}

static struct error *create(const struct capture_options *options, uint32_t features,
                            bool tells_mappings, struct source **out)
{
    static const struct source_ops ops = {.name = "timer",
                                          .attach = attach,
                                          .set_enabled = set_enabled,
                                          .drain = drain,
                                          .finish = finish,
                                          .review = review,
                                          .destroy = destroy};
    enum target_kind target = options->target.kind;
    if (features && target != TARGET_COMMAND)
        return error_new(ERROR_UNSUPPORTED, "it works only on a command that Sonde starts");

    features |= options->heap ? CHANNEL_FEATURE_HEAP : 0;
    features |= options->calls ? CHANNEL_FEATURE_CALLS : 0;
    struct runtime_source *runtime = xmalloc(sizeof(*runtime));
    *runtime = (struct runtime_source){
        .source = {.ops = &ops},
        .context = {features, options->heap_interval_bytes, tells_mappings,
                    target != TARGET_COMMAND},
        .poll_ns = SHORTEST_POLL_NS,
    };
    struct error *err = prepare(runtime, options);
    if (!err) {
        *out = &runtime->source;
        return NULL;
    }
    destroy(&runtime->source);
    if (features)
        return err;
    error_destroy(err); // labels alone are no reason to refuse a recording
    return NULL;
}

struct error *timer_engine_create(const struct capture_options *options, struct source **out)
{
    TRY(create(options, CHANNEL_FEATURE_TIMER, true, out));
    (*out)->tick_hz = (uint32_t)((NS_PER_SECOND + channel_tick_ns() / 2) / channel_tick_ns());
    return NULL;
}

struct error *runtime_source_create(const struct capture_options *options, struct source **out)
{
    return create(options, 0, false, out);
}

struct error *runtime_source_create_with_mappings(const struct capture_options *options,
                                                  struct source **out)
{
    return create(options, 0, true, out);
}
