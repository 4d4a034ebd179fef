/* Trying the engines, best first, until one attaches to the target. */
#pragma once

#include "capture/engines.h"
#include "capture/launch.h"
#include "record/session.h"

/** An engine that is watching the target, with sampling off. Zero-initialised is empty. */
struct attachment {
    const struct engine *engine;
    struct capture *capture;
    struct launch *launch; // of a command, which is still held
    struct environment *environment;
    pid_t command_pid;
};

/** Completes `options->capture`, which like `out` must stay where it is. */
MUST_USE struct error *engine_choice_attach(struct session_options *options,
                                            struct attachment *out);

/** The same with one engine, whatever the options name. */
MUST_USE struct error *engine_choice_try(const struct engine *engine,
                                         struct session_options *options, struct attachment *out);

void attachment_deinit(struct attachment *attachment);
