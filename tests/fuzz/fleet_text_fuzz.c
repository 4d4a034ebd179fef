/* The short texts of a fleet: Pyroscope's names, cgroup paths and times. */
#include "fleet/agent/cgroup_labels.h"
#include "fleet/server/pyroscope.h"
#include "fleet/times.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(free_p) char *text = xstrndup((const char *)data, size);
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP(vec_deinit) label_vec labels = {0};
    const char *type = NULL;
    error_destroy(pyroscope_parse_name(text, &arena, &labels, &type));
    cgroup_labels(text, &arena, &labels);
    int64_t time_s = 0;
    error_destroy(time_parse(text, 1740837600, &time_s));
    if (time_s < 0 || time_s > LATEST_TIME_S)
        abort();
    return 0;
}
