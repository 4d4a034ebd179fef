/* The options of `sonde record`, checked and turned into a plan. */
#pragma once

#include "cli/debug_files.h"
#include "record/session.h"

extern const struct cli_option record_target_options[];
extern const struct cli_option record_sampling_options[];
extern const struct cli_option record_output_options[];

/** It borrows the arguments. Zero-initialised is empty. */
struct record_plan {
    struct session_options session;
    const char *output;
    const char *serve; // the address, or NULL
    uint64_t delay_ns;
    uint64_t duration_ns; // 0 for no limit
    bool quiet;

    u32_vec pids;
    struct debug_files debug_files;
    VEC(char *) events;
};

MUST_USE struct error *record_plan_read(const struct args *args, struct record_plan *plan);
void record_plan_deinit(struct record_plan *plan);
