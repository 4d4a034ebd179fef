#include "fleet/store/store.h"

#include <inttypes.h>

#include "base/clock.h"

void store_destroy(struct store *store)
{
    if (store)
        store->ops->destroy(store);
}

struct error *store_check_limits(const struct store_scope *scope, size_t point_count)
{
    if (monotonic_ns() > scope->deadline_ns)
        return error_hint(error_new(ERROR_LIMIT, "the query took too long"),
                          "narrow its selector or range, or raise the server's --query-timeout");
    if (point_count > MAX_QUERY_POINTS)
        return error_hint(error_new(ERROR_LIMIT, "the answer has more than %s distinct stacks",
                                    format_count(MAX_QUERY_POINTS).text),
                          "narrow the selector or the range, or keep fewer labels");
    return NULL;
}

struct error *store_check_version(uint64_t version)
{
    if (version <= STORE_SCHEMA_VERSION)
        return NULL;
    return error_hint(error_new(ERROR_UNSUPPORTED,
                                "its schema has version %" PRIu64 ", and this release knows %d",
                                version, STORE_SCHEMA_VERSION),
                      "run the newer Sonde that wrote it");
}
