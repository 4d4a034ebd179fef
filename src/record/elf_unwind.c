#include "record/elf_unwind.h"

#include <elf.h>

#include "base/memory.h"
#include "record/derived_frames.h"

// A shorter gap is the C library's start-up code. A longer one is a virtual machine's, such as
// V8's, which keeps frame pointers and follows no calling convention that the analysis knows.
#define SHORTEST_ASSEMBLY 256
#define LONGEST_ASSEMBLY (512 * KIB)

struct table_and_index {
    struct unwind_table table;
    struct unwind_index_entry index[];
};

static struct unwind_bytes section_bytes(struct elf_file *elf, const char *name)
{
    struct elf_section section;
    if (!elf || !elf_file_section(elf, name, &section))
        return (struct unwind_bytes){0};
    return (struct unwind_bytes){section.data, section.size, section.address.value};
}

static struct unwind_bytes code_bytes(const struct elf_file *elf)
{
    size_t count;
    const struct elf_segment *segments = elf_file_segments(elf, &count);
    struct unwind_bytes largest = {0};
    struct elf_section bytes;
    for (size_t i = 0; i < count; i++)
        if (segments[i].executable && elf_file_bytes_at(elf, segments[i].address, &bytes) &&
            bytes.size > largest.size)
            largest = (struct unwind_bytes){bytes.data, bytes.size, segments[i].address.value};
    return largest;
}

/** `own_frames`, unless it is empty, is copied and takes the place of .debug_frame. */
static struct unwind_table *create_table(struct unwind_sections sections, struct buffer own_frames)
{
    if (own_frames.size)
        sections.debug_frame = (struct unwind_bytes){(uint8_t *)own_frames.data, own_frames.size};
    size_t index_length = unwind_index_length(&sections);
    struct table_and_index *both =
        xcalloc(1, sizeof(*both) + index_length * sizeof(both->index[0]) + own_frames.size);
    if (own_frames.size)
        sections.debug_frame.data =
            memcpy(both->index + index_length, own_frames.data, own_frames.size);
    unwind_table_init(&both->table, &sections, both->index, index_length);
    return &both->table;
}

static struct unwind_table *
with_derived_frames(struct elf_file *elf, const struct unwind_table *table, uint64_t longest_gap)
{
    CLEANUP(buffer_deinit) struct buffer frames = {0};
    buffer_append(&frames, table->sections.debug_frame.data, table->sections.debug_frame.size);
    derived_frames_append(&frames, elf, table, longest_gap);
    return create_table(table->sections, frames);
}

struct unwind_table *elf_unwind_table_create(struct elf_file *elf, struct elf_file *debug_file)
{
    struct unwind_sections sections = {
        .eh_frame_hdr = section_bytes(elf, ".eh_frame_hdr"),
        .eh_frame = section_bytes(elf, ".eh_frame"),
        .debug_frame = section_bytes(elf, ".debug_frame"),
        .gopclntab = section_bytes(elf, ".gopclntab"),
        .code = code_bytes(elf),
        .text_address = section_bytes(elf, ".text").address,
        .entry = elf_file_entry(elf).value,
    };
    if (!sections.gopclntab.size)
        sections.gopclntab = section_bytes(elf, ".data.rel.ro.gopclntab");
    if (!sections.debug_frame.size)
        sections.debug_frame = section_bytes(debug_file, ".debug_frame");
    CLEANUP(free_p) struct unwind_table *table = create_table(sections, (struct buffer){0});
    return derived_frames_are_needed(elf, &sections) ? with_derived_frames(elf, table, UINT64_MAX)
                                                     : TAKE(table);
}

struct unwind_table *elf_unwind_table_cover_assembly(struct elf_file *elf,
                                                     const struct unwind_table *table,
                                                     uint64_t address)
{
    uint64_t start, end;
    struct elf_section text;
    if (!unwind_table_gap(table, address, &start, &end) || elf_file_machine(elf) != EM_X86_64 ||
        elf_file_is_go(elf) || !elf_file_section(elf, ".text", &text) ||
        address - text.address.value >= text.size)
        return NULL;
    uint64_t size = MIN(end, text.address.value + text.size) - MAX(start, text.address.value);
    bool is_assembly = size >= SHORTEST_ASSEMBLY && size <= LONGEST_ASSEMBLY;
    return is_assembly ? with_derived_frames(elf, table, LONGEST_ASSEMBLY) : NULL;
}
