/* The input is .debug_line, and also each of the sections of strings. */
#include "fuzz.h"

#include "symbolize/line_program.h"

#define FILES_TRIED 16

static void check_sequence(void *context, const struct line_row *rows, size_t count)
{
    *(uint64_t *)context += rows[0].address + rows[count - 1].line;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {data, size};
    CLEANUP(line_program_deinit) struct line_program program = {0};
    line_program_init(&program, &(struct line_sections){input, input, input, input}, 0, "/a/b");
    uint64_t sum = 0;
    line_program_run(&program, check_sequence, &sum);
    CLEANUP(buffer_deinit) struct buffer path = {0};
    for (uint64_t file = 0; file < FILES_TRIED; file++)
        line_program_path(&program, file, &path);
    return 0;
}
