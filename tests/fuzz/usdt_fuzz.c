#include "fuzz.h"
#include "inspect/trace/usdt.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor notes = cursor_over(data, size);
    for (struct usdt_site site; usdt_next(&notes, &site);) {
        CLEANUP(vec_deinit) parameter_vec parameters = {0};
        usdt_parameters(site.arguments, &parameters);
    }
    return 0;
}
