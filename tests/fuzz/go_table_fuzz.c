/* The input is Go's table of functions, and also the data that holds its inline trees. */
#include "fuzz.h"

#include "symbolize/go_table.h"
#include "target_state.h"

#define FUNCTIONS_TRIED 8

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct go_table table;
    if (!go_table_view(&table, (struct bytes){data, size}))
        return 0;
    table.function_data = (struct bytes){data, size};
    CLEANUP(vec_deinit) raw_frame_vec frames = {0};
    for (size_t index = 0; index < MIN(table.function_count, FUNCTIONS_TRIED); index++) {
        struct go_function function = go_table_function(&table, index);
        go_table_lookup(&table, function.start + function.size / 2, &frames, &function);
    }
    VEC_EACH (frame, &frames)
        use_texts(NULL, frame->name, frame->file);
    return 0;
}
