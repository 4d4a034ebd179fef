#include "capture/event.h"

#include <string.h>

const struct raw_metric raw_metric_cpu = {.name = "cpu", .unit = RAW_UNIT_NANOSECONDS};
const struct raw_metric raw_metric_off_cpu = {.name = "off-cpu", .unit = RAW_UNIT_NANOSECONDS};

bool raw_metric_is_cpu(const struct raw_metric *metric)
{
    return strcmp(metric->name, raw_metric_cpu.name) == 0;
}
