#include "binary/mapped_file.h"

#include "base/memory.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

struct mapped_file {
    uint8_t *_Atomic data;
    atomic_size_t size; // with the page of zeros
    atomic_bool in_use;
    atomic_bool truncated;
    struct mapped_file *next;
};

// A signal handler has no context but globals. Records are reused and never freed, so that it can
// walk the list without a lock.
static struct mapped_file *_Atomic all_files;
static struct sigaction previous_action;
static size_t page_size;

static bool replace_with_zeros(struct mapped_file *file, uintptr_t fault)
{
    uint8_t *data = file->data;
    size_t offset = (fault - (uintptr_t)data) & ~(page_size - 1);
    if (!data || offset >= file->size)
        return false;
    file->truncated = true;
    return mmap(data + offset, file->size - offset, PROT_READ,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
}

static void on_bus_error(int signal_number, siginfo_t *info, void *context)
{
    (void)context;
    for (struct mapped_file *file = all_files; file; file = file->next) {
        if (info->si_code == BUS_ADRERR && replace_with_zeros(file, (uintptr_t)info->si_addr))
            return;
    }
    sigaction(signal_number, &previous_action, NULL);
    raise(signal_number);
}

static void install_handler(void)
{
    page_size = (size_t)sysconf(_SC_PAGESIZE);
    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, &previous_action);
}

static struct mapped_file *claim_record(void)
{
    for (struct mapped_file *file = all_files; file; file = file->next) {
        if (!file->in_use && !atomic_exchange(&file->in_use, true))
            return file;
    }
    struct mapped_file *file = xcalloc(1, sizeof(*file));
    file->in_use = true;
    file->next = all_files;
    while (!atomic_compare_exchange_weak(&all_files, &file->next, file))
        continue;
    return file;
}

struct mapped_file *mapped_file_create(int fd, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handler);

    size_t padded_size = size + page_size;
    uint8_t *data = mmap(NULL, padded_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED)
        return NULL;
    if (mmap(data, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0) == MAP_FAILED) {
        munmap(data, padded_size);
        return NULL;
    }
    struct mapped_file *file = claim_record();
    file->truncated = false;
    file->size = padded_size;
    file->data = data;
    return file;
}

void mapped_file_destroy(struct mapped_file *file)
{
    if (!file)
        return;
    munmap(atomic_exchange(&file->data, NULL), file->size);
    file->in_use = false;
}

const uint8_t *mapped_file_data(const struct mapped_file *file)
{
    return file->data;
}

bool mapped_file_was_truncated(const struct mapped_file *file)
{
    return file->truncated;
}
