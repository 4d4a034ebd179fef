/*
 * The executable segments that stacks have been seen in. Each is noted, and announced to the
 * recorder, when an address in it is first looked up. Lock-free and async-signal-safe.
 */
#pragma once

#include "channel/protocol.h"
#include "unwind/space.h"

struct module {
    struct unwind_module code;
    uint64_t identity; // differs when another file takes the same addresses
    uint64_t file_offset;
    bool is_permanent;
    uint8_t build_id_size;
    uint8_t build_id[CHANNEL_MAX_BUILD_ID];
    struct unwind_table table;
    char path[CHANNEL_MAX_PATH];
};

/** The module that holds `address` now, or NULL. */
const struct module *modules_find(uint64_t address);

/** For the tables of all modules. */
struct unwind_cache *modules_rule_cache(void);

/** Visits every module noted so far, unloaded ones too. */
void modules_visit(void (*visit)(void *context, const struct module *module), void *context);

/** In the child, once it is connected: announces the modules again. */
void modules_after_fork(void);
