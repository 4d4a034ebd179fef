/* What a uprobe costs on this machine, which varies tenfold with the kernel and the processor. */
#pragma once

#include "capture/bpf/tracer.h"

/** The CPU time of one hit, measured on Sonde's own code; 0 if that fails. It leaves out the walk.
 */
uint64_t uprobe_hit_cost_ns(const struct ebpf_tracer *tracer);
