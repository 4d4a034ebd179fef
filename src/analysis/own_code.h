/** Telling the user's own code from that of libraries, the language's runtime and the kernel. */
#pragma once

#include "profile/profile.h"

/**
 * For each frame, whether it is the user's own. Paths decide, and names where there are no paths.
 * The caller frees it.
 */
bool *own_code_frames(const struct profile *profile);

/** False for the kernel and for libraries that were installed with the system or a toolchain. */
bool own_code_module(const struct profile *profile, module_id module);

/** Whether the file at `path` came with the system's packages. */
bool own_code_installed(const char *path);
