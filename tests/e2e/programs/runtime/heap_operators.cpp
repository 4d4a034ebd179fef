// Every form of new and delete. Prints which allocator served it.
#include <cstdint>
#include <cstdio>
#include <dlfcn.h>
#include <new>

#include "../spin.h"

struct Plain {
    char bytes[101];
};

struct alignas(256) Aligned {
    char bytes[512];
};

template <typename T> static T *escape(T *pointer)
{
    __asm__ volatile("" : "+r"(pointer) : : "memory");
    return pointer;
}

extern "C" NOINLINE void leak_each_form()
{
    escape(new Plain);
    escape(new Plain[2]);
    escape(new (std::nothrow) Plain);
    escape(new (std::nothrow) Aligned[2]);
    if (reinterpret_cast<uintptr_t>(escape(new Aligned)) % alignof(Aligned))
        __builtin_trap();
}

extern "C" NOINLINE void delete_each_form()
{
    delete escape(new Plain);
    delete[] escape(new Plain[2]);
    delete escape(new Aligned);
    delete[] escape(new Aligned[2]);
    escape(stdout);
}

static bool throws_when_out_of_memory()
{
    try {
        static volatile size_t too_much = PTRDIFF_MAX / 2;
        escape(new char[too_much]);
        return false;
    } catch (const std::bad_alloc &) {
        return true;
    }
}

static const char *owner_of(void *block)
{
    using Size = size_t (*)(void *);
    using Control = int (*)(const char *, void *, size_t *, void *, size_t);
    if (auto owns =
            reinterpret_cast<int (*)(void *)>(dlsym(RTLD_DEFAULT, "MallocExtension_GetOwnership")))
        return owns(block) == 1 ? "tcmalloc" : "another";
    if (auto control = reinterpret_cast<Control>(dlsym(RTLD_DEFAULT, "mallctl"))) {
        uint64_t allocated = 0;
        size_t size = sizeof(allocated);
        control("thread.allocated", &allocated, &size, nullptr, 0);
        return allocated >= 1000000 ? "jemalloc" : "another";
    }
    return reinterpret_cast<Size>(dlsym(RTLD_DEFAULT, "malloc_usable_size"))(block) >= 1000000
               ? "libc"
               : "another";
}

int main()
{
    leak_each_form();
    delete_each_form();
    std::puts(owner_of(escape(new char[1000000])));
    return throws_when_out_of_memory() ? 0 : 1;
}
