/*
 * Raw events in, a profile out. The recorder follows processes and their mappings over time,
 * unwinds stack copies, and names each distinct address once. Use it from one thread.
 */
#pragma once

#include "capture/source.h"

struct profile;
struct recorder;

struct recorder_options {
    /**
     * The events come from this machine, now: /proc supplies what they leave out, and the
     * running kernel names its own addresses. Otherwise files are opened by path, and used only
     * if their build ID is the recorded one.
     */
    bool live;
    bool keep_source; // store the source lines of sampled functions
    const char *const *debug_dirs;
    size_t debug_dir_count;
};

struct recorder *recorder_create(const struct recorder_options *options);
void recorder_destroy(struct recorder *recorder);
DEFINE_CLEANUP(recorder_destroy, struct recorder *)

/** Adds one event. Events must come in time order. */
void recorder_add(struct recorder *recorder, struct raw_event *event);

/** Live only: reads the mappings and thread names that a running process has now. */
bool recorder_load_process(struct recorder *recorder, pid_t pid);

/** The profile so far, borrowed until it is taken. */
struct profile *recorder_profile(struct recorder *recorder);

/** Hands over the profile and starts an empty one, forgetting ended processes and unused files. */
struct profile *recorder_take_profile(struct recorder *recorder);
