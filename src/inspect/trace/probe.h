/* What is counted: a function with its clones, a system call or a static tracepoint. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "base/vec.h"
#include "capture/bpf/trace_protocol.h"

/** An argument: where the kernel finds it at one site, and how it is shown. */
struct parameter {
    const char *name;  // borrowed from a file, or static; NULL to go by its position
    unsigned position; // from 1
    struct ebpf_argument place;
    bool is_signed;
    bool has_type;
    Dwarf_Die type; // a base type or an enumeration
};

typedef VEC(struct parameter) parameter_vec;

enum probe_kind {
    PROBE_FUNCTION,
    PROBE_SYSCALL,
    PROBE_USDT
};

struct probe {
    enum probe_kind kind;
    char *name;
    const char *module;       // the path of its file; "" for a system call
    char *label;              // its name, made unique
    parameter_vec parameters; // by their numbers
    bool is_untyped;          // its arguments are registers, for want of DWARF
    const char *why_untimed;  // if it may turn out to have no latency: the cause
    int refusal;              // the errno with which the kernel refused one of its sites, or 0
};
