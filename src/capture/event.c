#include "capture/event.h"

const struct raw_metric raw_metric_cpu = {.name = "cpu", .unit = RAW_UNIT_NANOSECONDS};
const struct raw_metric raw_metric_off_cpu = {.name = "off-cpu", .unit = RAW_UNIT_NANOSECONDS};
