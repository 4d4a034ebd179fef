/** `growth KIND COUNT` does work in proportion to COUNT, of a kind that a recorder must keep up
 * with. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../tests/e2e/programs/spin.h"

enum {
    PATH_BITS = 20
};

static pthread_barrier_t all_alive;

static void *work_and_stay(void *unused)
{
    spin(0.001);
    pthread_barrier_wait(&all_alive);
    return unused;
}

static void threads(unsigned count)
{
    pthread_t thread;
    pthread_barrier_init(&all_alive, NULL, count + 1);
    for (unsigned i = 0; i < count; i++)
        if (pthread_create(&thread, NULL, work_and_stay, NULL) != 0)
            exit(1);
    pthread_barrier_wait(&all_alive);
}

static void processes(unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        if (vfork() == 0) { // NOLINT(bugprone-unsafe-functions): it only calls exec
            execl("/bin/true", "true", NULL);
            _exit(1);
        }
        wait(NULL);
    }
}

static void mappings(unsigned count)
{
    int fd = open("/proc/self/exe", O_RDONLY);
    for (unsigned i = 0; i < count; i++) {
        if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 4096) == MAP_FAILED)
            exit(1);
        spin(0.0003);
    }
}

/** Each bit of `path` chooses one of two call sites. */
NOINLINE static void descend(unsigned path, int depth)
{
    if (depth == 0) {
        spin(0.001);
    } else if (path & 1) {
        descend(path >> 1, depth - 1);
        __asm__ volatile("nop");
    } else {
        descend(path >> 1, depth - 1);
        __asm__ volatile("nop; nop");
    }
}

static void stacks(unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        descend(i, PATH_BITS);
}

static void milliseconds(unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        descend(i % 64, PATH_BITS);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(unsigned);
    } kinds[] = {{"threads", threads},
                 {"processes", processes},
                 {"mappings", mappings},
                 {"stacks", stacks},
                 {"milliseconds", milliseconds}};
    for (size_t i = 0; argc == 3 && i < sizeof(kinds) / sizeof(kinds[0]); i++) {
        if (strcmp(argv[1], kinds[i].name) == 0) {
            kinds[i].run((unsigned)strtoul(argv[2], NULL, 10));
            return 0;
        }
    }
    return 2;
}
