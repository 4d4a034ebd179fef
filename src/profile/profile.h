/**
 * The model that every source fills and every report reads.
 *
 * A sample names a stack; a stack is a chain of locations; a location is an address and the frames
 * inlined at it; a frame is a line in a function. Each is interned once and passed by index, and
 * index 0 of every table means "none". Read the tables directly; change them only through the
 * functions here. A profile belongs to one thread at a time.
 */
#pragma once

#include "base/interner.h"

typedef uint32_t string_id; // 0 is ""
typedef uint32_t module_id;
typedef uint32_t function_id;
typedef uint32_t frame_id;
typedef uint32_t location_id;
typedef uint32_t stack_id; // 0 is the empty stack
typedef uint32_t thread_id;
typedef uint32_t labels_id; // 0 is the empty set
typedef uint32_t metric_id; // an exception: 0 is the first metric, and the default

// Roots that stand in for callers that are not known.
#define FRAME_TRUNCATED "[truncated]"
#define FRAME_NO_USER_STACK "[no user stack]"
#define FRAME_UNKNOWN_CALLER "[unknown caller]"

enum module_kind {
    MODULE_USER,
    MODULE_KERNEL,
    MODULE_VDSO,
    MODULE_JIT,
    MODULE_KIND_COUNT
};

/** The best source of names that was found for a module. */
enum module_naming {
    NAMING_UNKNOWN,
    NAMING_NONE,     // offsets only
    NAMING_EXPORTED, // stripped: exported functions only
    NAMING_SYMBOLS,  // all functions, no lines
    NAMING_LINES,    // functions, inlines and lines
    NAMING_COUNT,
};

struct module {
    string_id path;
    string_id build_id; // lower-case hexadecimal
    uint32_t kind;      // enum module_kind
    uint32_t naming;    // enum module_naming; no part of the module's identity
};

struct function {
    string_id name;         // demangled and whole
    string_id linkage_name; // as the linker knows it; 0 if the same as `name`
    module_id module;
    string_id file; // where it is declared
    uint32_t line;
};

struct frame {
    function_id function;
    string_id file;
    uint32_t line;
    uint32_t discriminator;
    uint32_t inlined; // 1 if it was inlined into the frame before it
};

struct location {
    uint64_t address; // as linked; for a caller, the return address less one; 0 if not known
    module_id module;
    uint32_t first_frame; // in `location_frames`, outermost first
    uint32_t frame_count; // 0 until it is named; at least 1 in a profile that has been read
};

struct stack_node {
    stack_id parent; // always less than this node's index
    location_id location;
};

/** A thread that is renamed, or runs another program, becomes another entry with the same IDs. */
struct thread {
    uint32_t pid;
    uint32_t tid;
    string_id name;
    string_id process_name;
};

/** A set of labels is a chain of these, with keys that are distinct and in order. */
struct label_node {
    labels_id parent;
    string_id key;
    string_id value;
};

enum metric_flags {
    METRIC_EXACT = 1 << 0,    // counted, not sampled: it has no error bars
    METRIC_SNAPSHOT = 1 << 1, // a state, not a flow: a process's latest rows replace its others
};

struct metric {
    string_id name;
    string_id unit;
    uint32_t flags;
};

/** `count` observations that weigh `weight` together, in the metric's unit. */
struct sample {
    uint64_t time_ns; // since the profile's start; for a wait, when it began; 0 if not known
    uint64_t weight;
    uint64_t count;
    stack_id stack;
    thread_id thread;
    labels_id labels;
    metric_id metric;
};

/** Exact calls from one line to a function. Arcs with the same ends and metric add up. */
struct arc {
    frame_id caller; // 0 if not known
    function_id callee;
    uint64_t calls;   // 0 if not known, or given by the same arc of another metric
    uint64_t cost;    // inclusive, in `metric`; 0 when costs come from sampled stacks
    metric_id metric; // unused when `cost` is 0
};

/** A level at an instant, such as a process's heap size. */
struct gauge_point {
    uint64_t time_ns;
    uint64_t value;
    string_id name;
    uint32_t pid;
};

struct source_line {
    string_id file;
    uint32_t line;
    string_id text;
};

struct fact {
    string_id key;
    string_id value;
};

struct counter {
    string_id key;
    uint64_t value;
};

struct profile {
    uint64_t start_ns; // since 1970; 0 if not known
    uint64_t duration_ns;
    bool stacks_estimated; // the source held a call graph, and `arcs` has its exact costs

    struct interner strings;
    VEC(struct module) modules;
    VEC(struct function) functions;
    VEC(struct frame) frames;
    VEC(struct location) locations;
    u32_vec location_frames;
    VEC(struct stack_node) stacks;
    VEC(struct thread) threads;
    VEC(struct label_node) labels;

    // These tables have no "none" entry.
    VEC(struct metric) metrics;
    VEC(struct sample) samples;
    VEC(struct arc) arcs;
    VEC(struct gauge_point) gauges;
    VEC(struct source_line) source_lines;
    VEC(struct fact) facts;
    VEC(struct counter) counters;
    u32_vec warnings; // strings: whole sentences, each with its remedy

    u32_vec
        named_locations; // in the order that they were named or renamed, for appending to a file
    struct {
        struct hash_index modules, functions, frames, addresses, chains, stacks, threads, labels;
        struct map source_lines;
    } index;
};

struct profile *profile_create(void);
void profile_destroy(struct profile *profile);
DEFINE_CLEANUP(profile_destroy, struct profile *)

/** NULL is "". */
string_id profile_string(struct profile *profile, const char *text);
string_id profile_string_n(struct profile *profile, const char *text, size_t length);

/** Borrowed until profile_destroy(). It came from outside: escape it for wherever it goes. */
static inline const char *profile_text(const struct profile *profile, string_id id)
{
    return interner_text(&profile->strings, id);
}

module_id profile_module(struct profile *profile, const char *path, const char *build_id,
                         enum module_kind kind);
function_id profile_function(struct profile *profile, struct function function);
frame_id profile_frame(struct profile *profile, struct frame frame);
thread_id profile_thread(struct profile *profile, struct thread thread);

/** The location of an address, unnamed when new. */
location_id profile_location_at(struct profile *profile, module_id module, uint64_t address);

/** Sets or replaces the frames of a location that has an address. Outermost first. */
void profile_name_location(struct profile *profile, location_id location, const frame_id *frames,
                           size_t count);

/** Names every unnamed location `module+0xADDRESS`. */
void profile_name_the_rest(struct profile *profile);

/** A location with no address, known by its frames alone. Outermost first; at least one. */
location_id profile_location_of(struct profile *profile, const frame_id *frames, size_t count);

/** The same for a bare function name, such as FRAME_TRUNCATED. */
location_id profile_location_named(struct profile *profile, module_id module, const char *name);

static inline const frame_id *profile_location_frames(const struct profile *profile, location_id id)
{
    return profile->location_frames.items + profile->locations.items[id].first_frame;
}

/** The stack in which `parent` calls `location`. */
stack_id profile_stack(struct profile *profile, stack_id parent, location_id location);

/** Replaces `frames` with those of a stack, root first, inlined ones included. */
void profile_stack_frames(const struct profile *profile, stack_id stack, u32_vec *frames);

/** `labels` with `key` set to `value`, or without it if `value` is 0. */
labels_id profile_labels_with(struct profile *profile, labels_id labels, string_id key,
                              string_id value);

/** The value of `key` in a set, or 0. */
string_id profile_label_value(const struct profile *profile, labels_id labels, const char *key);

/** The metric of that name, which is added if new. See profile/metric.h for the usual ones. */
metric_id profile_metric(struct profile *profile, const char *name, const char *unit,
                         uint32_t flags);

static inline void profile_add_sample(struct profile *profile, struct sample sample)
{
    VEC_PUSH(&profile->samples, sample);
}

/** The first text given for a line stands. */
void profile_set_source_line(struct profile *profile, string_id file, uint32_t line,
                             string_id text);

/** The text kept for a line, or NULL. */
const char *profile_source_line(const struct profile *profile, string_id file, uint32_t line);

static inline const struct function *profile_frame_function(const struct profile *profile,
                                                            frame_id frame)
{
    return &profile->functions.items[profile->frames.items[frame].function];
}

static inline const char *profile_function_name(const struct profile *profile, function_id function)
{
    return profile_text(profile, profile->functions.items[function].name);
}

static inline bool profile_function_is_kernel(const struct profile *profile, function_id function)
{
    return profile->modules.items[profile->functions.items[function].module].kind == MODULE_KERNEL;
}
