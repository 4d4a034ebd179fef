#include "runtime/heap/cxx_hooks.h"

#include "runtime/heap/allocator.h"
#include "runtime/heap/sampler.h"
#include "runtime/next.h"
#include "runtime/stack/loader.h"

#include <stdlib.h>

/** Mangled names, each with the parameter that holds the alignment, if one does. */
#define NEW_OPERATORS(X)                          \
    X(_Znwm, 0)                                   \
    X(_Znam, 0)                                   \
    X(_ZnwmRKSt9nothrow_t, 0)                     \
    X(_ZnamRKSt9nothrow_t, 0)                     \
    X(_ZnwmSt11align_val_t, second)               \
    X(_ZnamSt11align_val_t, second)               \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t, second) \
    X(_ZnamSt11align_val_tRKSt9nothrow_t, second)

#define DELETE_OPERATORS(X)                \
    X(_ZdlPv)                              \
    X(_ZdaPv)                              \
    X(_ZdlPvm)                             \
    X(_ZdaPvm)                             \
    X(_ZdlPvRKSt9nothrow_t)                \
    X(_ZdaPvRKSt9nothrow_t)                \
    X(_ZdlPvSt11align_val_t)               \
    X(_ZdaPvSt11align_val_t)               \
    X(_ZdlPvmSt11align_val_t)              \
    X(_ZdaPvmSt11align_val_t)              \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t) \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t)

#define AS_INDEX(name, ...) INDEX##name,
#define AS_STRING(name, ...) #name,

enum operator_index {
    NEW_OPERATORS(AS_INDEX) DELETE_OPERATORS(AS_INDEX) OPERATOR_COUNT
};

static const char *const names[] = {NEW_OPERATORS(AS_STRING) DELETE_OPERATORS(AS_STRING)};

// No operator has more than three arguments, all in registers, so two types serve for all.
typedef void *new_fn(size_t size, size_t second, size_t third);
typedef void delete_fn(void *block, size_t second, size_t third);

static void *next_operators[OPERATOR_COUNT];
static _Atomic enum {
    UNRESOLVED,
    DIRECT,
    PASSED_ON
} mode;

static bool in_same_file(const void *one, const void *other)
{
    struct loaded_object first;
    struct loaded_object second;
    return loader_find((uint64_t)one, &first) && loader_find((uint64_t)other, &second) &&
           first.link == second.link;
}

static bool is_replaced(enum operator_index index, const void *cxx_library)
{
    const void *next = next_operators[index];
    return !in_same_file(lookup_quietly(RTLD_DEFAULT, names[index]), names) ||
           (next && !in_same_file(next, cxx_library) && !in_same_file(next, next_allocator.malloc));
}

static void resolve(void)
{
    if (mode != UNRESOLVED)
        return;
    allocator_resolve();
    heap_suspend();
    const void *cxx_library = lookup_quietly(RTLD_NEXT, "_ZSt15get_new_handlerv");
    bool any_replaced = false;
    // A C program has no operators to look for.
    for (enum operator_index i = 0;
         i < OPERATOR_COUNT && (i == 0 || cxx_library || next_operators[0]); i++) {
        next_operators[i] = lookup_quietly(RTLD_NEXT, names[i]);
        any_replaced |= is_replaced(i, cxx_library);
    }
    heap_resume();
    mode = any_replaced ? PASSED_ON : DIRECT;
}

/** A look-up that fails allocates its message, which a C program is spared. */
void cxx_hooks_start(void)
{
    if (loader_has_library("c++.so"))
        resolve();
}

/** The operator to pass a call on to, or NULL to serve it here. */
static void *replacement(enum operator_index index)
{
    if (LIKELY(mode == DIRECT))
        return NULL;
    resolve();
    return mode == PASSED_ON ? next_operators[index] : NULL;
}

/** The operator that runs the new-handler and throws. A C program's plug-in brings its own. */
static new_fn *operator_for_failure(enum operator_index index)
{
    static const char *const libraries[] = {"libstdc++.so.6", "libc++.so.1"};
    void *found = next_operators[index];
    for (size_t i = 0; !found && i < sizeof(libraries) / sizeof(*libraries); i++) {
        void *library = dlopen(libraries[i], RTLD_LAZY | RTLD_NOLOAD);
        found = library ? lookup_quietly(library, names[index]) : NULL;
    }
    return found;
}

static inline void *allocate(enum operator_index index, size_t alignment, size_t size,
                             size_t second, size_t third)
{
    new_fn *next = replacement(index);
    if (next)
        return next(size, second, third);
    void *block = NULL;
    if (alignment <= sizeof(void *))
        block = malloc(size);
    else if (posix_memalign(&block, alignment, size) != 0)
        block = NULL;
    if (LIKELY(block))
        return block;
    next = operator_for_failure(index);
    return next ? next(size, second, third) : NULL;
}

static inline void release(enum operator_index index, void *block, size_t second, size_t third)
{
    delete_fn *next = replacement(index);
    if (next)
        next(block, second, third);
    else
        free(block);
}

#define DEFINE_NEW(name, alignment)                                   \
    EXPORT new_fn name;                                               \
    void *name(size_t size, size_t second, size_t third)              \
    {                                                                 \
        return allocate(INDEX##name, alignment, size, second, third); \
    }

#define DEFINE_DELETE(name)                             \
    EXPORT delete_fn name;                              \
    void name(void *block, size_t second, size_t third) \
    {                                                   \
        release(INDEX##name, block, second, third);     \
    }

NEW_OPERATORS(DEFINE_NEW)
DELETE_OPERATORS(DEFINE_DELETE)
