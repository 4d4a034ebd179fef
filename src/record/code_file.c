#include "record/code_file.h"

#include "base/file.h"
#include "record/elf_unwind.h"
#include "record/naming.h"

const struct unwind_table *code_file_table(struct code_file *file)
{
    if (!file->table && file->elf)
        file->table =
            elf_unwind_table_create(file->elf, symbolizer_debug_file(code_file_symbolizer(file)));
    return file->table;
}

bool code_file_improve_table(struct code_file *file, uint64_t address)
{
    if (!file->table || file->covers_assembly)
        return false;
    struct unwind_table *better = elf_unwind_table_cover_assembly(file->elf, file->table, address);
    if (!better)
        return false;
    free(file->table);
    file->table = better;
    file->covers_assembly = true;
    return true;
}

struct symbolizer *code_file_symbolizer(struct code_file *file)
{
    if (file->symbolizer)
        return file->symbolizer;
    if (file->elf)
        file->symbolizer = symbolizer_create(file->elf, &file->search);
    else if (file->kind == MODULE_JIT)
        file->symbolizer = symbolizer_create_jit(file->search.root_fd, file->jit);
    else if (file->kind == MODULE_KERNEL && !file->problem)
        file->symbolizer = symbolizer_create_kernel();
    return file->symbolizer;
}

void code_file_name_locations(struct code_file *file, struct profile *profile)
{
    if (file->unnamed.count)
        naming_name_locations(profile, file->module, code_file_symbolizer(file), file->table,
                              &file->unnamed);
    // A JIT compiler may write its map long after the code has run.
    if (file->kind != MODULE_JIT)
        file->unnamed.count = 0;
}

uint64_t code_file_bias(const struct code_file *file, const struct raw_mapping *mapping)
{
    if (file->kind == MODULE_JIT)
        return 0;
    uint64_t offset_bias = mapping->start - mapping->file_offset;
    uint64_t end_offset = mapping->file_offset + (mapping->end - mapping->start);
    size_t count = 0;
    const struct elf_segment *segments = file->elf ? elf_file_segments(file->elf, &count) : NULL;
    // lld and mold put several segments in one page of the file. The executable one that has the
    // most bytes in the mapping decides.
    uint64_t bias = offset_bias, most_shared = 0;
    for (const struct elf_segment *segment = segments; count--; segment++) {
        uint64_t from = MAX(segment->file_offset, mapping->file_offset);
        uint64_t to = MIN(segment->file_offset + segment->file_size, end_offset);
        if (segment->executable && to > from && to - from > most_shared) {
            most_shared = to - from;
            bias = offset_bias + segment->file_offset - segment->address.value;
        }
    }
    return bias;
}

void code_file_destroy(struct code_file *file)
{
    if (!file)
        return;
    symbolizer_destroy(file->symbolizer);
    elf_file_destroy(file->elf);
    close_p(&file->search.root_fd);
    vec_deinit(&file->unnamed);
    free(file->table);
    free(file->path);
    free(file->problem);
    free(file->key);
    free(file);
}
