/* The probes of a trace and their sites, as they are found. For one thread at a time. */
#pragma once

#include "capture/bpf/tracer.h"
#include "inspect/trace/probe.h"

#define SYSCALL_PREFIX "syscall:"
#define USDT_PREFIX "usdt:"

struct pattern {
    const char *text;
    enum probe_kind kind;
    bool has_matched;
};

/** Set the first two fields, and zero the rest. */
struct catalog {
    struct ebpf_tracer *tracer;
    bool wants_arguments;

    VEC(struct pattern) patterns;
    VEC(struct probe) probes;
    uint32_t site_count;
    bool is_full; // a probe or a site has been left out
    VEC(char *) warnings;
};

void catalog_deinit(struct catalog *catalog);

/** `text` is borrowed. */
void catalog_add_pattern(struct catalog *catalog, const char *text);
bool catalog_wants(const struct catalog *catalog, enum probe_kind kind);

/** The probe of that name in that module, which is borrowed; added if new. NULL without room. */
struct probe *catalog_probe(struct catalog *catalog, enum probe_kind kind, const char *name,
                            const char *module);

/** Gives the kernel a site, and sets its number. `probe` and `parameters` may be NULL. */
bool catalog_add_site(struct catalog *catalog, struct probe *probe, struct ebpf_site site,
                      const parameter_vec *parameters, uint32_t *number);

/** Adds the system calls that the patterns name. A pattern that names none is an error. */
MUST_USE struct error *catalog_add_syscalls(struct catalog *catalog);

/** A whole sentence for the user. */
PRINTF_LIKE(2) void catalog_warn(struct catalog *catalog, const char *format, ...);
