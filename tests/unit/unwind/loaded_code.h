/** The ELF files that the test has loaded, with their unwind tables. */
#pragma once

#include "../unit.h"

#include <fcntl.h>

#include "base/file.h"
#include "capture/procfs.h"
#include "record/elf_unwind.h"
#include "unwind/space.h"

struct loaded_file {
    struct elf_file *elf;
    struct unwind_module module;
};

typedef VEC(struct loaded_file) loaded_code;

static inline struct elf_file *open_elf(const char *path)
{
    CLEANUP(close_p) int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct elf_file *elf = NULL;
    error_destroy(elf_file_from_fd(fd, path, &elf));
    return elf;
}

static inline void add_loaded_file(void *context, const struct raw_mapping *mapping)
{
    struct elf_file *elf = mapping->path[0] == '/' ? open_elf(mapping->path) : NULL;
    if (!elf)
        return;
    size_t count;
    const struct elf_segment *segment = elf_file_segments(elf, &count);
    while (!segment->executable)
        segment++;
    uint64_t bias =
        mapping->start - mapping->file_offset + segment->file_offset - segment->address.value;
    struct unwind_module module = {mapping->start, mapping->end, bias,
                                   elf_unwind_table_create(elf, NULL)};
    VEC_PUSH((loaded_code *)context, (struct loaded_file){elf, module});
}

static inline loaded_code loaded_code_read(void)
{
    loaded_code code = {0};
    CLEANUP(buffer_deinit) struct buffer maps = {0};
    assert_true(proc_read(&maps, "/proc/self/maps"));
    buffer_text(&maps);
    proc_parse_maps(maps.data, add_loaded_file, &code);
    return code;
}

static inline void loaded_code_deinit(loaded_code *code)
{
    VEC_EACH (file, code) {
        free((void *)file->module.table);
        elf_file_destroy(file->elf);
    }
    vec_deinit(code);
}
