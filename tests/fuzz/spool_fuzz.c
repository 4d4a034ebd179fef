/* The input names a file in an agent's spool. Only the spool's own files are sent or removed. */
#include "fuzz.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "fleet/agent/spool.h"

enum {
    DIGITS = 20
};

static bool is_spools(const char *name, const char *ending)
{
    const size_t prefix = strlen("upload-");
    return text_starts_with(name, "upload-") && strspn(name + prefix, "0123456789") == DIGITS &&
           text_equal(name + prefix + DIGITS, ending);
}

static void check(const char *folder, const char *name)
{
    CLEANUP(free_p) char *path = xasprintf("%s/%s", folder, name);
    CLEANUP(close_p) int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    CLEANUP(spool_destroy_p) struct spool *spool = NULL;
    if (spool_open(folder, MIB, &spool))
        abort();
    CLEANUP(buffer_deinit) struct buffer upload = {0};
    uint64_t number = spool_peek(spool, &upload);
    spool_remove(spool, number);
    bool is_left = unlink(path) == 0;
    if (number ? is_left || !is_spools(name, ".sonde") : !is_left && !is_spools(name, ".part"))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(free_p) char *name = xstrndup((const char *)data, size);
    char folder[] = "/tmp/sonde-spool-XXXXXX";
    if (strchr(name, '/'))
        return 0;
    if (!mkdtemp(folder))
        abort();
    check(folder, name);
    rmdir(folder);
    return 0;
}
