#include "fleet/server/counters.h"

#include "base/clock.h"
#include "base/text.h"

void counters_format(const struct server_counters *counters, struct buffer *out)
{
    const struct {
        const char *name;
        double value;
        const char *help;
    } rows[] = {
        {"uploads_total", (double)counters->uploads, "Uploads acknowledged, repeats included"},
        {"upload_failures_total", (double)counters->failed_uploads, "Uploads read but not stored"},
        {"upload_bytes_total", (double)counters->upload_bytes, "Bytes of acknowledged uploads"},
        {"samples_total", (double)counters->samples, "Samples in acknowledged uploads"},
        {"queries_total", (double)counters->queries, "Queries answered"},
        {"query_failures_total", (double)counters->failed_queries, "Queries that gave an error"},
        {"query_seconds_total", (double)counters->query_ns / NS_PER_SECOND, "Time in queries"},
        {"denied_requests_total", (double)counters->denied_requests, "Requests not let in"},
        {"upkeep_rounds_total", (double)counters->upkeep_rounds, "Rounds of rollup and retention"},
        {"upkeep_failures_total", (double)counters->failed_upkeep_rounds, "Rounds that failed"},
        {"stored_bytes", (double)counters->stored_bytes, "Size of the store at the last round"},
        {"active_series", (double)counters->active_series, "Series that had uploads this hour"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
        const char *name = rows[i].name;
        buffer_printf(out, "# HELP sonde_%s %s.\n# TYPE sonde_%s %s\nsonde_%s %.16g\n", name,
                      rows[i].help, name, text_ends_with(name, "_total") ? "counter" : "gauge",
                      name, rows[i].value);
    }
}
