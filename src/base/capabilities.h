/** The calling thread's effective capabilities: bit N stands for capability N. */
#pragma once

#include <stdint.h>

uint64_t capabilities_get(void);

/** Those that are left out stay permitted, so they can be set again. */
void capabilities_set(uint64_t effective);
