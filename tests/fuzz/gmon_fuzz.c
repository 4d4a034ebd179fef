#include <elf.h>

#include "formats.h"

/** A program with a little code at 0x1000, and nothing else. */
static struct memory_file make_program(void)
{
    struct {
        Elf64_Ehdr header;
        Elf64_Phdr segment;
    } image = {
        .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                               EV_CURRENT},
                   .e_type = ET_DYN,
                   .e_machine = EM_X86_64,
                   .e_version = EV_CURRENT,
                   .e_phoff = sizeof(Elf64_Ehdr),
                   .e_ehsize = sizeof(Elf64_Ehdr),
                   .e_phentsize = sizeof(Elf64_Phdr),
                   .e_phnum = 1},
        .segment = {PT_LOAD, PF_R | PF_X, 0, 0x1000, 0x1000, sizeof(image), sizeof(image), 0x1000},
    };
    return memory_file_of(&image, sizeof(image));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct memory_file program;
    if (!*program.path)
        program = make_program();
    fuzz_file_reader("gmon", program.path, data, size);
    return 0;
}
