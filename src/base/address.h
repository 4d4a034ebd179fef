/** Address spaces are types, so that mixing them fails to compile. */
#pragma once

#include <stdint.h>

/** An address in the profiled process. */
struct runtime_addr {
    uint64_t value;
};

/** An address as the linker laid it out. */
struct elf_addr {
    uint64_t value;
};
