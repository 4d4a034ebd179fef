/** Shortening names, and fitting them to a width. */
#include "fuzz.h"

#include <assert.h>

#include "analysis/short_name.h"
#include "base/memory.h"
#include "report/fit.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(free_p) char *name = xstrndup((const char *)data, size);
    CLEANUP(free_p) char *shortened = xstrdup(name);
    short_name(name, (enum name_detail)(size % 4), shortened);

    size_t columns = 1 + (size ? data[size - 1] : 0) % 64;
    CLEANUP(buffer_deinit) struct buffer fitted = {0};
    buffer_append_fitted_place(&fitted, name, columns);
    assert(text_columns(buffer_text(&fitted)) <= columns);
    return 0;
}
