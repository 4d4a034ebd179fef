/* The files of /proc that hold names which a target chose, and durations and sizes. */
#include "fuzz.h"

#include "base/memory.h"
#include "base/text.h"
#include "capture/procfs.h"

static void check_mapping(void *context, const struct raw_mapping *mapping)
{
    (void)context;
    if (strchr(mapping->path, '\n'))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(free_p) char *text = xstrndup((const char *)data, size);
    uint64_t quantity;
    error_destroy(parse_duration(text, &quantity));
    error_destroy(parse_size(text, &quantity));
    struct proc_stat status;
    proc_parse_stat(text, &status);
    struct proc_schedstat schedstat;
    proc_parse_schedstat(text, &schedstat);
    proc_parse_maps(text, check_mapping, NULL);
    return 0;
}
