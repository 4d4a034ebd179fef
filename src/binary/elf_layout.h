/* What the headers of an ELF file say, read once through libelf and checked against its size. */
#pragma once

#include "base/arena.h"
#include "binary/elf_file.h"

#define ELF_MAX_BUILD_ID_SIZE 64

struct elf_layout {
    uint16_t machine;
    bool is_64_bit;
    struct elf_addr entry;
    struct elf_addr eh_frame_hdr; // from PT_GNU_EH_FRAME; 0 if there is none
    uint64_t eh_frame_hdr_size;
    const uint8_t *build_id; // inside the image
    size_t build_id_size;
    VEC(struct elf_segment) segments;
    VEC(struct elf_section_header) sections;
    struct arena names;
};

/** `layout` starts zeroed, borrows `image`, and needs elf_layout_deinit() even after an error. */
MUST_USE struct error *elf_layout_read(const uint8_t *image, size_t size,
                                       struct elf_layout *layout);
void elf_layout_deinit(struct elf_layout *layout);
