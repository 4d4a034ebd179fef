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

struct known_name {
    uint64_t key;
    const char *name;
    const char *linkage_name; // NULL if it is the symbol itself
    const char *clone_suffix;
    bool is_worth_keeping; // it was demangled in this run
};

/** Remembers its answers. Zero-initialised is ready. */
struct demangler {
    VEC(struct known_name) known;
    struct hash_index index;
    struct arena arena;
    struct buffer scratch;
};

/** A hash that stands for `symbol`; 0 if the symbol is already its own name. */
uint64_t demangler_key(const char *symbol);

/** The result lasts as long as the demangler and `symbol` do. Never fails. */
struct demangled demangler_get(struct demangler *demangler, const char *symbol);
/** The same for a caller that has kept the key. A known symbol is then never read. */
struct demangled demangler_get_by_key(struct demangler *demangler, const char *symbol,
                                      uint64_t key);

/** Adds an earlier answer, whose strings must outlive the demangler. */
void demangler_learn(struct demangler *demangler, struct known_name known);
void demangler_deinit(struct demangler *demangler);

/** The name for people, to free(); NULL if `symbol` is that already. */
char *demangle(const char *symbol);

bool symbol_is_mangled(const char *symbol);

/** Whether a clone suffix marks a piece split off a function, not a whole copy of it. */
bool clone_is_fragment(const char *clone_suffix);
