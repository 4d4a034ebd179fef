/*
 * The namespaces and classes around a function. GCC gives no linkage name to a C++ function that
 * is local to its unit, and "operator()" alone says little. Entries do not point to their parents,
 * so this searches down from the unit, and remembers the children that it has listed.
 */
#pragma once

#include "base/buffer.h"
#include "base/hash.h"

#include <elfutils/libdw.h>

struct child_entry {
    void *address;
};

/** Zero-initialised is ready. Use it for no longer than the DWARF is open. */
struct scope_names {
    struct map children_of; // an entry's address to pair_key(first, count) in `children`
    VEC(struct child_entry) children;
};

/** Appends the name of `function` with all its scopes, such as "ns::Type::method". */
void scope_names_qualify(struct scope_names *names, Dwarf_Die *function, struct buffer *out);
void scope_names_deinit(struct scope_names *names);
