// Threads allocate while others load, unload, throw and fork. Usage: heap_stress PLUGIN
#include <atomic>
#include <cstdlib>
#include <dlfcn.h>
#include <link.h>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#include "../spin.h"

static const int ROUNDS = 150;
static std::atomic<bool> is_over;

static void allocate_and_free(size_t size)
{
    void *volatile block = std::malloc(size);
    std::free(block);
}

struct AllocatesAtBothEnds {
    AllocatesAtBothEnds()
    {
        allocate_and_free(300000);
    }
    ~AllocatesAtBothEnds()
    {
        allocate_and_free(300000);
    }
};

static AllocatesAtBothEnds in_the_process;

extern "C" NOINLINE void leak_in_child()
{
    void *volatile block = std::malloc(1 << 24);
    (void)block;
}

static void load_and_unload(const char *path)
{
    for (int i = 0; i < ROUNDS; i++) {
        void *library = dlopen(path, RTLD_NOW);
        reinterpret_cast<void (*)()>(dlsym(library, "plugin_throw"))();
        dlclose(library);
    }
}

static int allocate_under_loader_lock(dl_phdr_info *, size_t, void *)
{
    allocate_and_free(100000);
    return 0;
}

static void allocate_until_over()
{
    while (!is_over) {
        dl_iterate_phdr(allocate_under_loader_lock, nullptr);
        std::thread([] { thread_local AllocatesAtBothEnds in_the_thread; }).join();
    }
}

static void fork_children()
{
    for (int i = 0; i < ROUNDS; i++) {
        int status = 1;
        pid_t child = fork();
        if (child == 0) {
            leak_in_child();
            _exit(0);
        }
        if (waitpid(child, &status, 0) != child || status != 0)
            std::abort();
    }
}

int main(int, char **argv)
{
    std::thread first(allocate_until_over), second(allocate_until_over);
    std::thread loader(load_and_unload, argv[1]), forker(fork_children);
    loader.join();
    forker.join();
    is_over = true;
    first.join();
    second.join();
}
