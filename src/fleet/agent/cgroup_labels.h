/** What the path of a cgroup tells of the workload in it. */
#pragma once

#include "fleet/labels.h"

#define LABEL_UNIT "unit"
#define LABEL_CONTAINER "container"
#define LABEL_POD "pod"

/** Sets the systemd unit, the container's ID and the pod's, where there is one. `text` keeps them.
 */
void cgroup_labels(const char *path, struct arena *text, label_vec *labels);
