/* The input is a cache file. No checksum would let it through, so it is each kind of block too. */
#include "fuzz.h"

#include "base/file.h"
#include "symbolize/name_cache.h"
#include "symbolize/unit_table.h"
#include "target_state.h"

#include <fcntl.h>
#include <sys/stat.h>

#define KEY "input"
#define ADDRESSES_TRIED 64

static char home[] = "/tmp/sonde-fuzz-XXXXXX";
static char *folder;
static char *file;

static void remove_home(void)
{
    unlink(file);
    rmdir(folder);
    rmdir(home);
}

static void make_home(void)
{
    if (!mkdtemp(home))
        abort();
    setenv("XDG_CACHE_HOME", home, true);
    folder = xasprintf("%s/sonde", home);
    file = xasprintf("%s/" KEY, folder);
    if (mkdir(folder, S_IRWXU) != 0)
        abort();
    atexit(remove_home);
}

static void read_block(struct bytes block)
{
    struct unit_table table;
    unit_table_view(&table, block);
    CLEANUP(vec_deinit) raw_frame_vec frames = {0};
    for (uint64_t step = 0; step < ADDRESSES_TRIED; step++)
        unit_table_lookup(&table, table.header.base + step * step, &frames);
    VEC_EACH (frame, &frames)
        use_texts(NULL, frame->name, frame->file);

    CLEANUP(demangler_deinit) struct demangler demangler = {0};
    name_cache_load_block(block, &demangler);
    VEC_EACH (known, &demangler.known)
        use_texts(NULL, known->name, known->linkage_name ?: known->clone_suffix);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_block((struct bytes){data, size});
    if (!file)
        make_home();
    CLEANUP(close_p) int fd = open(file, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRWXU);
    error_destroy(fd_write_all(fd, data, size));
    struct block_cache *cache = block_cache_open(KEY);
    struct bytes block;
    for (uint64_t number = 0; number < ADDRESSES_TRIED; number++) {
        if (block_cache_get(cache, number, &block))
            read_block(block);
    }
    block_cache_close(cache);
    return 0;
}
