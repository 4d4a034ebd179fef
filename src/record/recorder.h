/*
 * Raw events in, a profile out. The recorder follows processes and their mappings over time,
 * unwinds stack copies, and names each distinct address once. Use it from one thread.
 */
#pragma once

#include "binary/debug_search.h"
#include "capture/source.h"

struct process_note;
struct profile;
struct recorder;

struct recorder_options {
    /**
     * The events come from this machine, now: /proc supplies what they leave out, and the
     * running kernel names its own addresses. Otherwise files are opened by path, and used only
     * if their build ID is the recorded one.
     */
    bool live;
    bool keep_source;    // store the source lines of sampled functions
    bool note_processes; // for recorder_process_note()
    struct debug_options debug;
};

struct recorder *recorder_create(const struct recorder_options *options);
void recorder_destroy(struct recorder *recorder);
DEFINE_CLEANUP(recorder_destroy, struct recorder *)

/** The event time that is the profile's time 0. By default, that of its first sample. */
void recorder_set_origin(struct recorder *recorder, uint64_t time_ns);

/** Gives a metric its place in the profile, whether or not a sample of it comes. */
void recorder_declare_metric(struct recorder *recorder, const struct raw_metric *metric);

/** Adds one event. Events must come in time order. */
void recorder_add(struct recorder *recorder, struct raw_event *event);

/** Live only: reads the mappings and thread names that a running process has now. */
bool recorder_load_process(struct recorder *recorder, pid_t pid);

/** The processes as they are at the last event. Lives as long as the recorder. */
const struct code_finder *recorder_code_finder(const struct recorder *recorder);

/** The path of the program that a process runs, or NULL. Borrowed until the next event. */
const char *recorder_executable(const struct recorder *recorder, pid_t pid);

/** Of a process sampled in this profile or the last one, or NULL. Borrowed until the next event. */
const struct process_note *recorder_process_note(const struct recorder *recorder, pid_t pid);

/** The profile so far, with names and counters up to date. Borrowed until it is taken. */
struct profile *recorder_profile(struct recorder *recorder);

/** Hands over the profile and starts an empty one, forgetting ended processes and unused files. */
struct profile *recorder_take_profile(struct recorder *recorder);
