/* Registers as struct ebpf_argument numbers them, and those in which arguments are passed. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    ARGUMENT_REGISTER_COUNT = 6
};

// These give EBPF_NO_REGISTER for any other.
uint8_t trace_register_of_dwarf(uint64_t number);
uint8_t trace_register_named(const char *name, size_t length); // "rax", "esi", "r8d"...
uint8_t trace_call_register(unsigned index);
uint8_t trace_syscall_register(unsigned index);
