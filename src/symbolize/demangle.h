/* Turns symbols into names for people: C++, and Rust in both of its manglings. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/hash.h"

struct demangled {
    const char *symbol;
    const char *name;
    const char *linkage_name; // the symbol without its version or `clone_suffix`
    const char *clone_suffix; // such as ".part.0.cold", or ""
};

/** Remembers its answers. Zero-initialised is ready. */
struct demangler {
    VEC(struct demangled) known;
    struct hash_index index;
    struct arena arena;
    struct buffer scratch;
};

/** `symbol` must outlive the demangler, and the result lasts as long. Never fails. */
struct demangled demangler_get(struct demangler *demangler, const char *symbol);
void demangler_deinit(struct demangler *demangler);

/** The name for people, to free(); NULL if `symbol` is that already. */
char *demangle(const char *symbol);

bool symbol_is_mangled(const char *symbol);

/** Whether a clone suffix marks a piece split off a function, not a whole copy of it. */
bool clone_is_fragment(const char *clone_suffix);
