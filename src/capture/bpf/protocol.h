/*
 * What the eBPF programs and the host share. Compiled for both.
 *
 * The kernel holds only a cache of unwind rules. A walk that misses sends the registers and the
 * used stack instead; the host unwinds that copy and pages in the rules that it needed:
 *
 *     spaces: process -> its mappings seen so far -> module and ELF address
 *     pages:  module, 4 KiB of code -> a run of rows
 *     rows:   offset in the page -> rule
 */
#pragma once

#include "unwind/rule.h"

enum {
    EBPF_PAGE_SIZE = 4096,
    EBPF_MAX_KERNEL_FRAMES = 127,
    EBPF_MAX_USER_FRAMES = 8192,
    EBPF_MAX_STACK_COPY = 1 << 20,
    EBPF_MAX_MAPPINGS = 64, // per process; they are a cache too, so more cost only speed
    EBPF_MAX_SPACES = 512,
    EBPF_MAX_PAGES = 1 << 13,
    EBPF_MAX_ROWS = 1 << 19,
    EBPF_MAX_SLOTS_PER_CPU = 8, // one program may interrupt or preempt another
    EBPF_REGS_WORDS = 21,       // the size of struct pt_regs
    EBPF_ROW_KIND_BITS = 4,
    EBPF_RULE_CACHE_BITS = 13,
    EBPF_MODULE_WITHOUT_RULES = 0,
};

enum ebpf_filter {
    EBPF_FILTER_TREE,
    EBPF_FILTER_NONE,
    EBPF_FILTER_CGROUP
};

/** The programs' only global variable, mapped by the host. */
struct ebpf_control {
    uint32_t filter;        // enum ebpf_filter
    uint32_t pid_namespace; // the inode number of Sonde's
    uint64_t cgroup_node;   // the kernel's address of the target cgroup's folder
    uint64_t period_ns;     // shorter waits, and events that come faster, are thinned
    uint32_t tracks_waits;
    uint32_t sweep; // enum ebpf_sweep
    uint64_t slots_per_cpu;
    uint64_t last_epoch;
    uint64_t last_wake_ns;
    uint64_t lost_samples;
};

/** Kept with each task. The fields about the process are used in its leader only. */
struct ebpf_task {
    uint8_t is_target;
    uint8_t is_held; // a command that has yet to exec, and still runs Sonde's code
    uint8_t is_in_cgroup;
    uint8_t wait_cause; // enum ebpf_wait_cause
    int32_t wait_syscall;
    uint64_t wait_start_ns; // 0 while it runs
    uint64_t wait_stack_key;
    uint64_t checked_cgroups; // the set of cgroups that is_in_cgroup was worked out for
    uint32_t is_long_wait;    // part of it has been reported
    uint32_t global_tid;      // that which pid and tid were translated from
    uint32_t pid;             // in Sonde's namespace; 0 if not visible there
    uint32_t tid;
    uint32_t epoch; // changes when the process may have lost code; unique among processes
    uint64_t exec_id;
    uint64_t code_pages;
};

struct ebpf_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t bias;
    uint64_t module;
};

struct ebpf_space {
    uint64_t generation; // the time up to which the host had seen the process's mappings
    uint32_t epoch;
    uint32_t count;
    struct ebpf_mapping mappings[EBPF_MAX_MAPPINGS]; // sorted
};

struct ebpf_page_key {
    uint32_t module;
    uint32_t page; // ELF address / EBPF_PAGE_SIZE
};

struct ebpf_page {
    uint32_t first_row;
    uint32_t row_count;
};

/** A struct unwind_rule whose `kind` also holds, above it, the offset at which the rule starts. */
typedef struct unwind_rule ebpf_row;

/** A slot of the cache before all that. Its keys are of a runtime address and a space's version. */
struct ebpf_cached_rule {
    uint64_t check; // key ^ rule: a slot torn by another CPU matches no key
    uint64_t rule;
};

static inline uint64_t ebpf_cache_owner(uint32_t epoch, uint64_t generation)
{
    return unwind_rule_key(epoch, generation);
}

enum ebpf_record_kind {
    EBPF_RECORD_SAMPLE,
    EBPF_RECORD_STACK_PIECE,
    EBPF_RECORD_STACK_WORD
};

/** The parts of a stack copy come before their sample, with the same slot and sequence. */
struct ebpf_record {
    uint16_t kind; // enum ebpf_record_kind
    uint16_t slot;
    uint32_t sequence;
};

/** Stack bytes from one page. Only `size` of them are sent. */
struct ebpf_stack_piece {
    struct ebpf_record record;
    uint64_t address;
    uint32_t size;
    uint32_t is_interrupted; // it belongs to the stack that a signal left for the alternate one
    uint8_t bytes[EBPF_PAGE_SIZE];
};

/** A return address that a return probe has overwritten on the stack. */
struct ebpf_stack_word {
    struct ebpf_record record;
    uint64_t address;
    uint64_t value;
};

enum ebpf_stack_form {
    EBPF_STACK_NONE,
    EBPF_STACK_WALKED, // the user words are its addresses
    EBPF_STACK_COPIED, // the user words are struct pt_regs, then the address that missed
    EBPF_STACK_ASLEEP, // likewise, but the host has to fetch the stack
    EBPF_STACK_KNOWN,  // an earlier sample defined `stack_key`
};

enum ebpf_sample_kind {
    EBPF_SAMPLE_EVENT,      // of the clock, or of the probe numbered `detail`
    EBPF_SAMPLE_WAIT,       // that ends now; `detail` is the system call
    EBPF_SAMPLE_DEFINITION, // gives the stack of `stack_key`, and weighs nothing
};

enum ebpf_wait_cause {
    EBPF_WAIT_BLOCKED,
    EBPF_WAIT_DISK,
    EBPF_WAIT_CPU,
    EBPF_WAIT_STOPPED
};

struct ebpf_sample {
    struct ebpf_record record;
    uint64_t time_ns;
    uint64_t weight;
    uint64_t generation; // walked: the space's; otherwise the process's epoch
    uint64_t stack_key;
    uint32_t pid;
    uint32_t tid;
    int32_t detail;
    uint16_t kernel_words;
    uint16_t user_words;
    uint8_t kind;       // enum ebpf_sample_kind
    uint8_t form;       // enum ebpf_stack_form
    uint8_t stop;       // enum unwind_stop
    uint8_t wait_cause; // enum ebpf_wait_cause
    /* The kernel words follow, then the user words. */
};

/** Weights in a cookie that stand for no number of nanoseconds. */
enum {
    EBPF_WEIGH_BY_PERIOD, // the kernel samples the event, and adjusts its period
    EBPF_WEIGH_BY_COUNT,  // the program sees every occurrence
};

/** An event's metric, by number, and the weight of its samples. */
static inline uint64_t ebpf_trigger_cookie(uint32_t metric, uint32_t weight)
{
    return (uint64_t)weight << 32 | metric;
}

/* A wait this long is reported while it lasts, for the timeline and lest the recorder be killed. */
#define EBPF_LONG_WAIT_NS 500000000

/** What one pass over all threads does about their waits. */
enum ebpf_sweep {
    EBPF_SWEEP_OPEN,
    EBPF_SWEEP_REPORT,
    EBPF_SWEEP_CLOSE
};
