/* The records of the eBPF ring, as raw events. For the reader thread. */
#pragma once

#include "capture/event.h"

struct ebpf_decoder;

/** `metrics` are what the events count, by their numbers; they must outlive the decoder. */
struct ebpf_decoder *ebpf_decoder_create(const struct raw_metric *metrics);
void ebpf_decoder_destroy(struct ebpf_decoder *decoder);

/** Takes the next record, and emits an event if it completes one. */
void ebpf_decode(struct ebpf_decoder *decoder, const void *record, const struct event_sink *sink);
