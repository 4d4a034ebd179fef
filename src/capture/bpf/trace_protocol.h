/*
 * What the tracing programs and the host share. Compiled for both.
 *
 * A probe is what the user counts: a function, a system call or a static tracepoint. A site is one
 * place where it is hit, such as the entry of a clone. All counting is done in the kernel, so it is
 * exact however far the host falls behind.
 */
#pragma once

#include <stdint.h>

enum {
    EBPF_MAX_PROBES = 1024,
    EBPF_MAX_SITES = 8192,
    EBPF_MAX_SYSCALLS = 1024,
    EBPF_MAX_ARGUMENTS = 8,
    EBPF_VALUE_SIZE = 64,
    EBPF_MAX_VALUES = 1 << 15,
    EBPF_MAX_STACK_COUNTS = 1 << 15,
    EBPF_MAX_OPEN_CALLS = 1 << 15,
    EBPF_BUCKET_BITS = 4,   // a histogram has 2^this buckets for each doubling
    EBPF_LATENCY_BITS = 44, // its last bucket starts just below 2^this ns, nearly five hours
    EBPF_BUCKET_COUNT = (EBPF_LATENCY_BITS - EBPF_BUCKET_BITS + 1) << EBPF_BUCKET_BITS,
    EBPF_NO_REGISTER = 0xff,
    EBPF_HOLD_SIGNAL = 23, // SIGURG, which does nothing if it should ever be delivered
};

enum ebpf_argument_kind {
    EBPF_ARGUMENT_NONE, // ends a list
    EBPF_ARGUMENT_INTEGER,
    EBPF_ARGUMENT_TEXT,         // a pointer to bytes that end in NUL
    EBPF_ARGUMENT_COUNTED_TEXT, // a pointer, with the length in `length_reg`
    EBPF_ARGUMENT_UNTYPED,      // text if it points at some, else an integer
};

/** The value is `reg` + `offset`, or what that points at. Registers are words of struct pt_regs. */
struct ebpf_argument {
    int64_t offset;
    uint8_t kind;   // enum ebpf_argument_kind
    uint8_t number; // among its probe's arguments
    uint8_t size;
    uint8_t reg;
    uint8_t length_reg;
    uint8_t is_indirect;
};

enum ebpf_site_role {
    EBPF_SITE_ENTRY,
    EBPF_SITE_EXIT,     // a return instruction
    EBPF_SITE_RETURNED, // a return probe, which is hit once the return address has been popped
    EBPF_SITE_HOLD,     // stops a thread that is under ptrace, so that the host can catch up
};

struct ebpf_site {
    uint32_t probe;
    uint8_t role;          // enum ebpf_site_role
    uint8_t is_timed;      // it has an exit
    uint8_t starts_a_loop; // a hit during the same call is not another call
    struct ebpf_argument arguments[EBPF_MAX_ARGUMENTS];
};

/** Processes that share memory hit each other's uprobes, so each says whose it is. */
static inline uint64_t ebpf_site_cookie(uint32_t pid, uint32_t site)
{
    return (uint64_t)pid << 32 | site;
}

struct ebpf_probe_totals {
    uint64_t calls;
    uint64_t total_ns;
    uint64_t shortest_ns; // 0 until one is timed
    uint64_t longest_ns;
    uint64_t buckets[EBPF_BUCKET_COUNT];
};

/** The shortest latency in a bucket. */
static inline uint64_t ebpf_bucket_start_ns(uint32_t bucket)
{
    uint32_t doublings = bucket >> EBPF_BUCKET_BITS;
    uint64_t step = bucket % (1 << EBPF_BUCKET_BITS);
    return doublings ? (step + (1 << EBPF_BUCKET_BITS)) << (doublings - 1) : step;
}

enum ebpf_value_form {
    EBPF_VALUE_INTEGER,
    EBPF_VALUE_TEXT,
    EBPF_VALUE_CUT_TEXT,
    EBPF_VALUE_UNREADABLE
};

/** The key under which calls with one value of one argument are counted. */
struct ebpf_value {
    uint32_t probe;
    uint16_t number;
    uint16_t form; // enum ebpf_value_form
    union {
        uint64_t integer;
        char text[EBPF_VALUE_SIZE]; // padded with NULs
    };
};

/** The key under which calls from one stack are counted. */
struct ebpf_probed_stack {
    uint64_t stack_key;
    uint32_t pid;
    uint32_t probe;
};

/** The only entry of the map `tracing`. */
struct ebpf_tracing {
    uint32_t is_on;
    uint32_t missed_holds; // the thread had the signal blocked
    uint64_t uprobe_hits;
    uint16_t syscall_sites[EBPF_MAX_SYSCALLS]; // one more than the site's number, or 0
};
