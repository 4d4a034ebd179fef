#pragma once

#include <stddef.h>
#include <stdint.h>

/** libFuzzer calls this with each input. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
