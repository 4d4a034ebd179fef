/*
 * The protocol between libsonde.so in a profiled process and the recorder.
 *
 * The recorder listens on an abstract Unix socket, which CHANNEL_VARIABLE names. Each process
 * image makes a sealed memory file that holds one `struct channel`, sends it with a
 * `struct channel_hello`, and closes both descriptors. So the program holds no descriptor of ours,
 * the kernel vouches for the sender's pid, and whatever was written outlives a crash.
 *
 * A library of another CHANNEL_VERSION stays silent. The recorder trusts nothing that it is sent.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/** Holds the `enum channel_setting` values in order, in hexadecimal, with commas between. */
#define CHANNEL_VARIABLE "SONDE_CHANNEL"

/** Of the memory file. */
#define CHANNEL_FILE_NAME "sonde"

enum channel_setting {
    CHANNEL_SETTING_VERSION,
    CHANNEL_SETTING_ADDRESS,       // see channel_socket_address()
    CHANNEL_SETTING_TOKEN,         // a secret, since anyone can list and reach abstract sockets
    CHANNEL_SETTING_FEATURES,      // enum channel_feature
    CHANNEL_SETTING_FREQUENCY,     // of the timer, in Hz
    CHANNEL_SETTING_HEAP_INTERVAL, // mean bytes between samples; 0 takes every allocation
    CHANNEL_SETTING_COUNT,
};

enum channel_feature {
    CHANNEL_FEATURE_TIMER = 1 << 0,
    CHANNEL_FEATURE_HEAP = 1 << 1,
    CHANNEL_FEATURE_CALLS = 1 << 2,
};

enum {
    CHANNEL_VERSION = 1,
    CHANNEL_RING_WORDS = 1 << 19, // 4 MiB
    CHANNEL_MAX_COUNTERS = 1 << 20,
    CHANNEL_MAX_FRAMES = 8192,
    CHANNEL_MAX_PATH = 1024,
    CHANNEL_MAX_BUILD_ID = 20,
    CHANNEL_MAX_LABEL = 255, // bytes in a key, and in a value
    CHANNEL_NAME_SIZE = 16,
    CHANNEL_REGISTER_COUNT = 17,
    CHANNEL_CACHE_LINE = 64,
};

#define CHANNEL_DOORBELL_MARK "sonde doorbell 1"

/** In the library's data. A recorder that attaches finds it by its mark, and writes the rest. */
struct channel_doorbell {
    char mark[sizeof(CHANNEL_DOORBELL_MARK)];
    atomic_bool is_rung; // written last
    uint64_t settings[CHANNEL_SETTING_COUNT];
};

struct channel_hello {
    uint64_t token;
    uint64_t time_ns;
    uint32_t own_pid; // as the process knows itself, which differs in a PID namespace
    uint32_t is_fork; // a copy of its parent, not a newly executed program
    char name[CHANNEL_NAME_SIZE];
};

/** What the library failed to record. */
enum channel_loss {
    CHANNEL_LOST_SAMPLES,
    CHANNEL_LOST_HEAP_EVENTS,
    CHANNEL_LOST_CALLS,
    CHANNEL_LOST_THREADS, // those that got no timer
    CHANNEL_LOST_OTHER,
    CHANNEL_LOSS_COUNT,
};

/** The shared memory. All zero is a valid, empty channel; untouched pages cost nothing. */
struct channel {
    _Alignas(CHANNEL_CACHE_LINE) _Atomic uint64_t head; // words reserved by writers, ever
    _Alignas(CHANNEL_CACHE_LINE) _Atomic uint64_t tail; // words consumed by the recorder, ever
    _Atomic uint32_t closed;                            // nobody will read any more
    _Alignas(CHANNEL_CACHE_LINE) _Atomic uint64_t lost[CHANNEL_LOSS_COUNT];
    /** How much of the main thread's CPU clock, which runs on across exec, has been sampled. */
    _Atomic uint64_t main_clock_ns;
    _Alignas(CHANNEL_CACHE_LINE) uint64_t ring[CHANNEL_RING_WORDS];
    /** Call counts. CHANNEL_ARC gives one its meaning; one thread at a time increments it. */
    uint64_t counters[CHANNEL_MAX_COUNTERS];
};

enum channel_kind {
    CHANNEL_PENDING, // reserved, and still being written
    CHANNEL_PADDING, // to be skipped; may be as short as its first word
    CHANNEL_MODULE,
    CHANNEL_THREAD_START,
    CHANNEL_THREAD_END,
    CHANNEL_THREAD_NAME,
    CHANNEL_STARTUP,
    CHANNEL_SAMPLE,
    CHANNEL_ALLOCATION,
    CHANNEL_FREE,
    CHANNEL_OWN_ALLOCATOR, // the program defines malloc itself, so the hooks are never called
    CHANNEL_ARC,
    CHANNEL_LABEL,
    CHANNEL_REGION_START,
    CHANNEL_REGION_STOP,
};

/** Starts every record, and is the whole of those that have no structure below. */
struct channel_record {
    uint16_t words; // the record's size
    uint16_t kind;  // enum channel_kind; stored last, with release order
    uint32_t tid;
    uint64_t time_ns; // CLOCK_MONOTONIC
};

/** An executable segment. It precedes the first record that has an address in it. */
struct channel_module {
    struct channel_record record;
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    uint8_t build_id[CHANNEL_MAX_BUILD_ID];
    uint32_t build_id_size;
    char path[]; // ends in NUL
};

struct channel_thread_name {
    struct channel_record record;
    char name[CHANNEL_NAME_SIZE];
};

/** The main thread's CPU clock when its timer began: time in exec and in the dynamic loader. */
struct channel_startup {
    struct channel_record record;
    uint64_t clock_ns;
    uint64_t period_ns;
};

/** Takes the place of a record's frames when the library could not finish the walk itself. */
struct channel_stack_copy {
    uint64_t known_registers;                   // a bit for each
    uint64_t registers[CHANNEL_REGISTER_COUNT]; // in DWARF's order
    uint64_t stack[];                           // from the stack pointer up
};

enum {
    CHANNEL_STOP_COPIED = 15,
    CHANNEL_STOP_MASK = 15,
};

/** Frames are lookup addresses, leaf first, and fill the rest of their record. */
struct channel_sample {
    struct channel_record record;
    uint64_t weight_ns;
    uint64_t stop; // an enum unwind_stop, or CHANNEL_STOP_COPIED
    uint64_t frames[];
};

struct channel_allocation {
    struct channel_record record;
    uint64_t address;
    uint64_t size;
    uint64_t stack_key; // a hash, with a sample's `stop` under CHANNEL_STOP_MASK
    uint64_t frames[];  // left out if an earlier record had this key, unless they are a copy
};

/** Reserved before the allocator gets the block back, so it precedes the address's next use. */
struct channel_free {
    struct channel_record record;
    uint64_t address;
};

struct channel_arc {
    struct channel_record record;
    uint64_t caller;
    uint64_t callee;
    uint64_t counter; // index into `counters`
};

struct channel_label {
    struct channel_record record;
    char text[]; // the key, NUL, the value, NUL; an empty value removes the label
};
