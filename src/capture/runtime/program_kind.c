#include "capture/runtime/program_kind.h"

#include <elf.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"

enum {
    MAX_SEGMENTS = 64,
    MAX_NOTE_BYTES = 1024,
};

static bool read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
    return pread(fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

/** Go's linker always writes a note of type 4, its build ID, under the name "Go". */
static bool has_go_note(int fd, const Elf64_Phdr *segment)
{
    static const char type_and_name[] = "\4\0\0\0Go\0";
    char notes[MAX_NOTE_BYTES];
    size_t size = MIN(segment->p_filesz, sizeof(notes));
    return segment->p_type == PT_NOTE && read_at(fd, notes, size, segment->p_offset) &&
           memmem(notes, size, type_and_name, sizeof(type_and_name));
}

struct program_kind program_kind_of(const char *path, uid_t uid, gid_t gid)
{
    struct program_kind kind = {0};
    CLEANUP(close_p) int fd = -1;
    CLEANUP(error_destroy_p) struct error *err = file_open_regular(path, &fd);
    struct stat file;
    Elf64_Ehdr header;
    if (err || fstat(fd, &file) != 0 || !read_at(fd, &header, sizeof(header), 0) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return kind;

    kind.is_privileged = ((file.st_mode & S_ISUID) && file.st_uid != uid) ||
                         ((file.st_mode & S_ISGID) && file.st_gid != gid);
    kind.is_foreign = header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64;
    Elf64_Phdr segments[MAX_SEGMENTS];
    size_t count = MIN(header.e_phnum, MAX_SEGMENTS);
    if (kind.is_foreign || !read_at(fd, segments, count * sizeof(*segments), header.e_phoff))
        return kind;
    kind.is_static = true;
    for (size_t i = 0; i < count; i++) {
        kind.is_static &= segments[i].p_type != PT_INTERP;
        kind.is_go |= has_go_note(fd, &segments[i]);
    }
    return kind;
}
