#include "record/engine_choice.h"

#include <sys/resource.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/environment.h"

/** Limits that an engine may raise for Sonde, and that the command must get as they were. */
struct kept_limits {
    struct rlimit files, locked_memory;
};

void attachment_deinit(struct attachment *attachment)
{
    capture_destroy(attachment->capture);
    launch_destroy(attachment->launch);
    environment_destroy(attachment->environment);
    *attachment = (struct attachment){0};
}

static struct error *fork_command(struct session_options *options, const struct kept_limits *limits,
                                  struct attachment *out)
{
    struct capture_target *target = &options->capture.target;
    struct launch_options launch = {options->command, target->program, out->environment,
                                    options->user, options->command_mask};
    TRY(launch_create(&launch, &out->launch));
    out->command_pid = launch_pid(out->launch);
    prlimit(out->command_pid, RLIMIT_NOFILE, &limits->files, NULL);
    prlimit(out->command_pid, RLIMIT_MEMLOCK, &limits->locked_memory, NULL);
    target->pids = &out->command_pid;
    target->pid_count = 1;
    return NULL;
}

static struct error *try_engine(const struct engine *engine, struct session_options *options,
                                const struct kept_limits *limits, struct attachment *out)
{
    bool is_command = options->capture.target.kind == TARGET_COMMAND;
    *out = (struct attachment){.engine = engine, .capture = capture_create()};
    if (is_command)
        options->capture.environment = out->environment = environment_create();
    struct error *err = engine_add_sources(engine, &options->capture, out->capture);
    if (!err && is_command)
        err = fork_command(options, limits, out);
    if (!err)
        err = capture_attach(out->capture, &options->capture.target);
    if (err)
        attachment_deinit(out);
    return suspect_file_limit(err);
}

static struct kept_limits read_limits(void)
{
    struct kept_limits limits;
    getrlimit(RLIMIT_NOFILE, &limits.files);
    getrlimit(RLIMIT_MEMLOCK, &limits.locked_memory);
    return limits;
}

struct error *engine_choice_try(const struct engine *engine, struct session_options *options,
                                struct attachment *out)
{
    struct kept_limits limits = read_limits();
    return try_engine(engine, options, &limits, out);
}

struct refusals {
    const struct engine *privileged; // the last of those that rest on perf events,
    struct error *cause;             // and why it was refused
    bool differ;                     // the engines did not all fail for that cause
    struct buffer list;
};

static void refusals_deinit(struct refusals *refusals)
{
    error_destroy(refusals->cause);
    buffer_deinit(&refusals->list);
}

static void add_refusal(struct refusals *refusals, const struct engine *engine, struct error *err)
{
    buffer_printf(&refusals->list, "\n%s: %s%s%s", engine->name, err->message,
                  err->hint ? "; " : "", err->hint ?: "");
    refusals->differ |= refusals->cause && !text_equal(refusals->cause->message, err->message);
    if (engine->needs_sideband || engine->takes_events) {
        error_destroy(refusals->cause);
        refusals->cause = TAKE(err);
        refusals->privileged = engine;
    }
    error_destroy(err);
}

/** Names the next engine that more privilege would give, and what stands in its way. */
static void tell_of_fallback(const struct session_options *options, const struct engine *chosen,
                             const struct engine *better, const char *cause)
{
    if (!options->notice)
        return;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_printf(&text, "using the %s engine", chosen->name);
    if (chosen->caveat)
        buffer_printf(&text, " (%s)", chosen->caveat);
    buffer_printf(&text, "; %s would add %s, but %.*s; see `sonde doctor`", better->name,
                  better->gives, (int)strcspn(cause, "\n"), cause);
    options->notice(buffer_text(&text));
}

static struct error *try_all(struct session_options *options, struct attachment *out)
{
    struct kept_limits limits = read_limits();
    CLEANUP(refusals_deinit) struct refusals refusals = {0};
    for (const struct engine *engine = engines; engine->name; engine++) {
        if (options->capture.event_count && !engine->takes_events)
            continue;
        struct error *err = try_engine(engine, options, &limits, out);
        if (!err && refusals.cause)
            tell_of_fallback(options, engine, refusals.privileged, refusals.cause->message);
        if (!err || err->kind == ERROR_USAGE)
            return err;
        add_refusal(&refusals, engine, err);
    }
    if (!refusals.differ || options->capture.event_count)
        return TAKE(refusals.cause);
    return error_new(ERROR_UNSUPPORTED, "no engine can record this%s", buffer_text(&refusals.list));
}

struct error *engine_choice_attach(struct session_options *options, struct attachment *out)
{
    if (options->capture.own_source)
        return engine_choice_try(&own_engine, options, out);
    if (!options->engine || text_equal(options->engine, "auto"))
        return try_all(options, out);
    const struct engine *engine = engine_find(options->engine);
    if (!engine)
        return error_new(ERROR_USAGE, "there is no engine named %s", options->engine);
    return error_wrap(engine_choice_try(engine, options, out), "cannot use the %s engine",
                      engine->name);
}
