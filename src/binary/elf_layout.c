#include "binary/elf_layout.h"

#include "base/cursor.h"

#include <gelf.h>
#include <pthread.h>

#define MAX_SECTION_NAME 64

DEFINE_CLEANUP(elf_end, Elf *)

static const uint8_t *image_range(struct cursor image, uint64_t offset, uint64_t size)
{
    cursor_seek(&image, offset);
    return image.failed ? NULL : cursor_take(&image, size);
}

static void align_cursor(struct cursor *in, size_t alignment)
{
    cursor_take(in, -in->offset & (alignment - 1));
}

static void find_build_id(struct elf_layout *layout, const uint8_t *notes, uint64_t size,
                          uint64_t declared_alignment)
{
    size_t alignment = declared_alignment == sizeof(uint64_t) ? sizeof(uint64_t) : sizeof(uint32_t);
    struct cursor in = cursor_over(notes, notes ? size : 0);
    while (cursor_left(&in) && !layout->build_id) {
        uint32_t owner_size = cursor_u32(&in);
        uint32_t value_size = cursor_u32(&in);
        uint32_t type = cursor_u32(&in);
        const uint8_t *owner = cursor_take(&in, owner_size);
        align_cursor(&in, alignment);
        const uint8_t *value = cursor_take(&in, value_size);
        if (!in.failed && type == NT_GNU_BUILD_ID && value_size <= ELF_MAX_BUILD_ID_SIZE &&
            owner_size == sizeof(ELF_NOTE_GNU) && memcmp(owner, ELF_NOTE_GNU, owner_size) == 0) {
            layout->build_id = value;
            layout->build_id_size = value_size;
        }
        align_cursor(&in, alignment);
    }
}

static void read_segments(Elf *elf, struct cursor image, struct elf_layout *layout)
{
    GElf_Phdr header;
    for (int index = 0; gelf_getphdr(elf, index, &header); index++) {
        if (header.p_type == PT_LOAD && header.p_offset <= image.size) {
            VEC_PUSH(&layout->segments,
                     (struct elf_segment){
                         .address = {header.p_vaddr},
                         .file_offset = header.p_offset,
                         .file_size = MIN(header.p_filesz, image.size - header.p_offset),
                         .executable = header.p_flags & PF_X,
                         .writable = header.p_flags & PF_W,
                     });
        } else if (header.p_type == PT_NOTE) {
            find_build_id(layout, image_range(image, header.p_offset, header.p_filesz),
                          header.p_filesz, header.p_align);
        } else if (header.p_type == PT_GNU_EH_FRAME) {
            layout->eh_frame_hdr.value = header.p_vaddr;
            layout->eh_frame_hdr_size = header.p_filesz;
        }
    }
}

static void read_sections(Elf *elf, struct cursor image, struct elf_layout *layout)
{
    size_t names_index = 0;
    if (elf_getshdrstrndx(elf, &names_index) != 0)
        return;
    GElf_Shdr header;
    for (size_t index = 0; gelf_getshdr(elf_getscn(elf, index), &header); index++) {
        const char *name = elf_strptr(elf, names_index, header.sh_name);
        name = name ? name : "";
        bool has_contents = header.sh_type != SHT_NOBITS && header.sh_size > 0;
        struct elf_section_header section = {
            .name = arena_copy_text(&layout->names, name, strnlen(name, MAX_SECTION_NAME)),
            .type = header.sh_type,
            .link = header.sh_link,
            .flags = header.sh_flags,
            .address = {header.sh_addr},
            .size = header.sh_size,
            .data = has_contents ? image_range(image, header.sh_offset, header.sh_size) : NULL,
        };
        VEC_PUSH(&layout->sections, section);
        if (section.type == SHT_NOTE)
            find_build_id(layout, section.data, section.size, header.sh_addralign);
    }
}

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

struct error *elf_layout_read(const uint8_t *image, size_t size, struct elf_layout *layout)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);

    if (size < EI_NIDENT || memcmp(image, ELFMAG, SELFMAG) != 0)
        return error_new(ERROR_CORRUPT, "not an ELF file");
    if (image[EI_DATA] != ELFDATA2LSB)
        return error_new(ERROR_UNSUPPORTED, "not a little-endian ELF file");
    // libelf writes to an image only when asked to change the file.
    CLEANUP(elf_end_p) Elf *elf = elf_memory((char *)image, size);
    GElf_Ehdr header;
    if (!elf || !gelf_getehdr(elf, &header))
        return error_new(ERROR_CORRUPT, "its ELF header is damaged");
    layout->machine = header.e_machine;
    layout->is_64_bit = header.e_ident[EI_CLASS] == ELFCLASS64;
    layout->entry.value = header.e_entry;
    // Sections first: in a debug file the segments may describe the original's layout.
    read_sections(elf, cursor_over(image, size), layout);
    read_segments(elf, cursor_over(image, size), layout);
    return NULL;
}

void elf_layout_deinit(struct elf_layout *layout)
{
    vec_deinit(&layout->segments);
    vec_deinit(&layout->sections);
    arena_deinit(&layout->names);
}
