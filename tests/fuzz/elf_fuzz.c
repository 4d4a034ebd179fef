/* A whole ELF file: its headers, symbols, stubs and DWARF, its variables, and its bare code. */
#include "fuzz.h"

#include "base/cursor.h"
#include "base/memory.h"
#include "inspect/values.h"
#include "record/elf_unwind.h"
#include "target_state.h"

#define ADDRESSES_TRIED 24

static struct bytes input;

static struct elf_file *open_input(void)
{
    struct elf_file *elf = NULL;
    error_destroy(elf_file_from_memory(input.data, input.size, "/nonexistent/input", &elf));
    return elf;
}

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's names
struct elf_file *__wrap_debug_search_companion(const struct debug_search *search,
                                               const char *binary, const char *name);

/** The input is its own .dwo and .dwp file: their sections have names of their own. */
struct elf_file *__wrap_debug_search_companion(const struct debug_search *search,
                                               const char *binary, const char *name)
{
    (void)search, (void)binary, (void)name;
    return open_input();
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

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
    input = (struct bytes){data, size};
    CLEANUP(elf_file_destroy_p) struct elf_file *elf = open_input();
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
    CLEANUP(free_p) struct unwind_table *table = elf_unwind_table_create(elf, NULL);
    free(elf_unwind_table_cover_assembly(elf, table, text.address.value + text.size / 2));
    return 0;
}
