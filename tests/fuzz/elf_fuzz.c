/* A whole ELF file: its headers, symbols, stubs and DWARF, its variables, and its bare code. */
#include "fuzz.h"

#include "inspect/values.h"
#include "record/elf_unwind.h"
#include "target_state.h"

#define ADDRESSES_TRIED 24

static void look_up(struct symbolizer *symbolizer, struct value_reader *reader, uint64_t address)
{
    struct symbolized found;
    if (!symbolizer_lookup(symbolizer, (struct elf_addr){address}, &found))
        return;
    struct value_frame frame = made_up_frame(address);
    frame.reader = reader;
    frame.caller = &frame;
    for (size_t depth = 0; depth < MIN(found.frame_count, 4); depth++) {
        use_texts(NULL, found.frames[depth].name, found.frames[depth].file);
        values_visit(&frame, depth, VARIABLES_ARGUMENTS, &made_up_memory, use_texts, NULL);
        values_visit(&frame, depth, VARIABLES_LOCALS, &made_up_memory, use_texts, NULL);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(elf_file_destroy_p) struct elf_file *elf = NULL;
    error_destroy(elf_file_from_memory(data, size, "/nonexistent/input", &elf));
    if (!elf)
        return 0;
    struct debug_search search = {{.no_download = true, .no_cache = true}, NO_TARGET_ROOT};
    CLEANUP(symbolizer_destroy_p) struct symbolizer *symbolizer = symbolizer_create(elf, &search);
    CLEANUP(value_reader_destroy_p) struct value_reader *reader = value_reader_create(symbolizer);
    struct elf_section text = {0};
    elf_file_section(elf, ".text", &text);
    for (size_t step = 0; step < ADDRESSES_TRIED; step++)
        look_up(symbolizer, reader, text.address.value + text.size * step / ADDRESSES_TRIED);
    symbolizer_count_inlined(symbolizer, "*e*");
    free(elf_unwind_table_create(elf, NULL));
    return 0;
}
