/* Where a function's integer and string arguments are as it is entered. */
#pragma once

#include "inspect/trace/probe.h"
#include "inspect/values.h"

/**
 * Appends those whose place is certain. `entry` is an ELF address that precedes the prologue. A
 * clone need not follow the calling convention. False if the function has no DWARF.
 */
bool parameters_of_function(struct value_reader *reader, uint64_t entry, bool is_clone,
                            parameter_vec *parameters);

/** Appends the first registers in which C passes arguments, whatever they may hold. */
void parameters_untyped(parameter_vec *parameters);

/** Appends those of a system call. */
void parameters_of_syscall(const char *name, parameter_vec *parameters);
