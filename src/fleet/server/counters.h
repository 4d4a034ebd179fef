/** What a server has done since it started. Safe from any thread. */
#pragma once

#include "base/buffer.h"

struct server_counters {
    _Atomic uint64_t uploads, failed_uploads, upload_bytes, samples;
    _Atomic uint64_t queries, failed_queries, query_ns;
    _Atomic uint64_t denied_requests;
    _Atomic uint64_t upkeep_rounds, failed_upkeep_rounds;
    _Atomic uint64_t stored_bytes, active_series;
};

/** Appends them in Prometheus's text format. */
void counters_format(const struct server_counters *counters, struct buffer *out);
