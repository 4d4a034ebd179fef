/* Gets libsonde.so into a command, by LD_PRELOAD. */
#pragma once

#include "capture/source.h"

/** Zero-initialised is empty. */
struct preload {
    char *folder; // temporary, and NULL unless the library had to be copied
    char *copy;
};

/** Finds the library beside the executable or in its prefix, and edits the environment. */
MUST_USE struct error *preload_init(struct preload *preload, const struct capture_options *options);
void preload_deinit(struct preload *preload);
