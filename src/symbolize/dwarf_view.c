#include "symbolize/dwarf_view.h"

#include "base/memory.h"

#include <stdio.h>

#define NAME_SIZE 32

static const char *const section_names[DEBUG_SECTION_COUNT] = {
    [DEBUG_INFO] = ".debug_info",
    [DEBUG_ABBREV] = ".debug_abbrev",
    [DEBUG_STR] = ".debug_str",
    [DEBUG_LINE_STR] = ".debug_line_str",
    [DEBUG_STR_OFFSETS] = ".debug_str_offsets",
    [DEBUG_ADDR] = ".debug_addr",
    [DEBUG_RANGES] = ".debug_ranges",
    [DEBUG_RNGLISTS] = ".debug_rnglists",
    [DEBUG_LINE] = ".debug_line",
    [DEBUG_LOC] = ".debug_loc",
    [DEBUG_LOCLISTS] = ".debug_loclists",
    [DEBUG_TYPES] = ".debug_types",
};

enum {
    NAMES_INDEX = 1,
    FIRST_DEBUG_INDEX,
};

/** An ELF file of headers alone. Its sections' contents are attached through libelf afterwards. */
struct stand_in_file {
    Elf64_Ehdr header;
    Elf64_Shdr sections[FIRST_DEBUG_INDEX + DEBUG_SECTION_COUNT];
    char names[FIRST_DEBUG_INDEX + DEBUG_SECTION_COUNT][NAME_SIZE];
};

static void name_section(const struct dwarf_view *view, size_t kind, char name[NAME_SIZE])
{
    snprintf(name, NAME_SIZE, "%s%s", section_names[kind], view->is_split ? ".dwo" : "");
}

void dwarf_view_load(struct dwarf_view *view, struct elf_file *elf, size_t count)
{
    for (size_t kind = 0; kind < count; kind++) {
        char name[NAME_SIZE];
        name_section(view, kind, name);
        struct elf_section section;
        if (elf_file_section(elf, name, &section))
            view->sections[kind] = (struct bytes){section.data, section.size};
    }
}

static struct stand_in_file *create_stand_in(const struct dwarf_view *view)
{
    struct stand_in_file *file = xcalloc(1, sizeof(*file));
    file->header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_version = EV_CURRENT,
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shoff = offsetof(struct stand_in_file, sections),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = ARRAY_SIZE(file->sections),
        .e_shstrndx = NAMES_INDEX,
    };
    file->sections[NAMES_INDEX] = (Elf64_Shdr){.sh_type = SHT_STRTAB,
                                               .sh_offset = offsetof(struct stand_in_file, names),
                                               .sh_size = sizeof(file->names)};
    for (size_t kind = 0; kind < DEBUG_SECTION_COUNT; kind++) {
        if (!view->sections[kind].size)
            continue;
        size_t index = FIRST_DEBUG_INDEX + kind;
        name_section(view, kind, file->names[index]);
        file->sections[index] = (Elf64_Shdr){
            .sh_name = (Elf64_Word)(index * NAME_SIZE), .sh_type = SHT_PROGBITS, .sh_size = 1};
    }
    return file;
}

static void attach(Elf_Data *data, struct bytes contents)
{
    if (data) {
        data->d_buf = (void *)contents.data;
        data->d_size = contents.size;
    }
}

bool dwarf_view_open(struct dwarf_view *view)
{
    view->file = create_stand_in(view);
    view->elf = elf_memory((char *)view->file, sizeof(*view->file));
    for (size_t kind = 0; view->elf && kind < DEBUG_SECTION_COUNT; kind++) {
        if (!view->sections[kind].size)
            continue;
        Elf_Scn *section = elf_getscn(view->elf, FIRST_DEBUG_INDEX + kind);
        attach(elf_getdata(section, NULL), view->sections[kind]);
        attach(elf_rawdata(section, NULL), view->sections[kind]);
    }
    view->dwarf = view->elf ? dwarf_begin_elf(view->elf, DWARF_C_READ, NULL) : NULL;
    return view->dwarf;
}

void dwarf_view_deinit(struct dwarf_view *view)
{
    dwarf_end(view->dwarf);
    elf_end(view->elf);
    free(view->file);
    *view = (struct dwarf_view){0};
}
