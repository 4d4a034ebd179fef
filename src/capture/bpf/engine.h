/*
 * The `bpf` engine: a clock on each CPU, filtered to the target and unwound in the kernel. For wall
 * time it follows the scheduler too. capture/bpf/protocol.h tells how rules reach the kernel.
 */
#pragma once

#include "capture/source.h"

source_create_fn ebpf_engine_create;
