/* Finds the definitions that the library's hooks hide. */
#pragma once

#include <dlfcn.h>
#include <stdatomic.h>

/**
 * The next definition of `function` in the loader's search order. The first use at each place takes
 * the loader's lock, so a hook that signal handlers may call is primed at start-up.
 */
#define NEXT(function)                                                     \
    ({                                                                     \
        static void *_Atomic cached;                                       \
        void *found = atomic_load_explicit(&cached, memory_order_relaxed); \
        if (!found) {                                                      \
            found = dlsym(RTLD_NEXT, #function);                           \
            atomic_store_explicit(&cached, found, memory_order_relaxed);   \
        }                                                                  \
        (__typeof__(&(function)))found;                                    \
    })

/** Like dlsym(), but a miss leaves nothing for the program's next dlerror() to find. */
static inline void *lookup_quietly(void *scope, const char *name)
{
    void *found = dlsym(scope, name);
    // The first call hands out the message, and the second frees it.
    while (!found && dlerror())
        continue;
    return found;
}
