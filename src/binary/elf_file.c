#include "binary/elf_file.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/text.h"
#include "binary/decompress.h"
#include "binary/elf_layout.h"
#include "binary/mapped_file.h"

#include <elf.h>
#include <endian.h>
#include <pthread.h>
#include <sys/stat.h>

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

#define OLD_COMPRESSED_PREFIX ".zdebug"
#define OLD_COMPRESSED_MAGIC "ZLIB"

struct unpacked_section {
    const struct elf_section_header *header;
    uint8_t *data; // NULL if it could not be unpacked
    size_t size;
};

struct elf_file {
    char *path;
    uid_t owner;
    struct mapped_file *mapping; // or else `copy`
    uint8_t *copy;
    struct bytes image;
    struct elf_layout layout;
    char *build_id;
    uint8_t build_id_when_opened[ELF_MAX_BUILD_ID_SIZE];

    pthread_mutex_t lock; // guards what follows
    VEC(struct unpacked_section) unpacked;
    char *section_problem;
};

static struct elf_file *elf_file_create(const char *path)
{
    struct elf_file *elf = xcalloc(1, sizeof(*elf));
    elf->path = xstrdup(path);
    pthread_mutex_init(&elf->lock, NULL);
    return elf;
}

void elf_file_destroy(struct elf_file *elf)
{
    if (!elf)
        return;
    VEC_EACH (section, &elf->unpacked)
        free(section->data);
    vec_deinit(&elf->unpacked);
    elf_layout_deinit(&elf->layout);
    mapped_file_destroy(elf->mapping);
    pthread_mutex_destroy(&elf->lock);
    free(elf->section_problem);
    free(elf->build_id);
    free(elf->copy);
    free(elf->path);
    free(elf);
}

static struct error *read_headers(struct elf_file *elf, const uint8_t *image, size_t size)
{
    elf->image = (struct bytes){image, size};
    TRY(error_wrap(elf_layout_read(image, size, &elf->layout), "%s", elf->path));
    struct buffer hex = {0};
    if (elf->layout.build_id) {
        memcpy(elf->build_id_when_opened, elf->layout.build_id, elf->layout.build_id_size);
        buffer_append_hex(&hex, elf->build_id_when_opened, elf->layout.build_id_size);
    }
    elf->build_id = buffer_release(&hex);
    return NULL;
}

struct error *elf_file_open(const char *path, struct elf_file **elf_out)
{
    CLEANUP(close_p) int fd = -1;
    TRY(file_open_untrusted(path, &fd));
    return elf_file_from_fd(fd, path, elf_out);
}

struct error *elf_file_from_fd(int fd, const char *path, struct elf_file **elf_out)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return error_errno(errno, "cannot read %s", path);
    if (!S_ISREG(status.st_mode) || status.st_size == 0)
        return error_new(ERROR_CORRUPT, "%s: not an ELF file", path);
    CLEANUP(elf_file_destroy_p) struct elf_file *elf = elf_file_create(path);
    elf->owner = status.st_uid;
    elf->mapping = mapped_file_create(fd, (size_t)status.st_size);
    if (!elf->mapping)
        return error_errno(errno, "cannot map %s", path);
    TRY(read_headers(elf, mapped_file_data(elf->mapping), (size_t)status.st_size));
    *elf_out = TAKE(elf);
    return NULL;
}

struct error *elf_file_from_memory(const void *data, size_t size, const char *name,
                                   struct elf_file **elf_out)
{
    CLEANUP(elf_file_destroy_p) struct elf_file *elf = elf_file_create(name);
    elf->copy = xcalloc(size + 1, 1);
    if (size)
        memcpy(elf->copy, data, size);
    TRY(read_headers(elf, elf->copy, size));
    *elf_out = TAKE(elf);
    return NULL;
}

const char *elf_file_path(const struct elf_file *elf)
{
    return elf->path;
}

const char *elf_file_build_id(const struct elf_file *elf)
{
    return elf->build_id;
}

uid_t elf_file_owner(const struct elf_file *elf)
{
    return elf->owner;
}

uint16_t elf_file_machine(const struct elf_file *elf)
{
    return elf->layout.machine;
}

bool elf_file_is_64_bit(const struct elf_file *elf)
{
    return elf->layout.is_64_bit;
}

struct elf_addr elf_file_entry(const struct elf_file *elf)
{
    return elf->layout.entry;
}

bool elf_file_is_go(const struct elf_file *elf)
{
    return elf_file_has_section(elf, ".go.buildinfo") ||
           elf_file_has_section(elf, ".note.go.buildid");
}

bool elf_file_changed(const struct elf_file *elf)
{
    const struct elf_layout *layout = &elf->layout;
    if (layout->build_id &&
        memcmp(layout->build_id, elf->build_id_when_opened, layout->build_id_size) != 0)
        return true;
    return elf->mapping && mapped_file_was_truncated(elf->mapping);
}

struct elf_section elf_file_image(const struct elf_file *elf)
{
    return (struct elf_section){.data = elf->image.data, .size = elf->image.size};
}

const struct elf_segment *elf_file_segments(const struct elf_file *elf, size_t *count_out)
{
    *count_out = elf->layout.segments.count;
    return elf->layout.segments.items;
}

const struct elf_section_header *elf_file_section_headers(const struct elf_file *elf,
                                                          size_t *count_out)
{
    *count_out = elf->layout.sections.count;
    return elf->layout.sections.items;
}

bool elf_file_offset_to_address(const struct elf_file *elf, uint64_t file_offset,
                                struct elf_addr *address_out)
{
    const struct elf_segment *found = NULL;
    VEC_EACH (segment, &elf->layout.segments) {
        bool covers = file_offset - segment->file_offset < segment->file_size;
        if (covers && (!found || segment->executable))
            found = segment;
    }
    if (found)
        address_out->value = found->address.value + (file_offset - found->file_offset);
    return found;
}

bool elf_file_bytes_at(const struct elf_file *elf, struct elf_addr address,
                       struct elf_section *bytes_out)
{
    VEC_EACH (segment, &elf->layout.segments) {
        uint64_t offset = address.value - segment->address.value;
        if (offset >= segment->file_size)
            continue;
        *bytes_out = (struct elf_section){.data = elf->image.data + segment->file_offset + offset,
                                          .size = segment->file_size - offset,
                                          .address = address};
        return true;
    }
    return false;
}

bool elf_file_address_to_offset(const struct elf_file *elf, struct elf_addr address,
                                uint64_t *file_offset_out)
{
    struct elf_section bytes;
    if (!elf_file_bytes_at(elf, address, &bytes))
        return false;
    *file_offset_out = (uint64_t)(bytes.data - elf->image.data);
    return true;
}

static const struct elf_section_header *find_section(const struct elf_file *elf, const char *name)
{
    VEC_EACH (section, &elf->layout.sections) {
        if (!section->data)
            continue;
        if (text_equal(section->name, name))
            return section;
        if (text_starts_with(section->name, OLD_COMPRESSED_PREFIX) &&
            text_equal(section->name + strlen(".z"), name + strlen(".")))
            return section;
    }
    return NULL;
}

bool elf_file_has_section(const struct elf_file *elf, const char *name)
{
    return find_section(elf, name);
}

/** Reads the header of a compressed section, and returns its ELFCOMPRESS_ method. */
static uint32_t read_compression_header(const struct elf_file *elf,
                                        const struct elf_section_header *header, struct cursor *in,
                                        uint64_t *size_out)
{
    if (!(header->flags & SHF_COMPRESSED)) {
        cursor_take(in, strlen(OLD_COMPRESSED_MAGIC));
        *size_out = be64toh(cursor_u64(in));
        return ELFCOMPRESS_ZLIB;
    }
    size_t word_size = elf->layout.is_64_bit ? sizeof(uint64_t) : sizeof(uint32_t);
    uint32_t method = (uint32_t)cursor_uint(in, word_size);
    *size_out = cursor_uint(in, word_size);
    cursor_take(in, word_size); // alignment
    return method;
}

static struct unpacked_section unpack(struct elf_file *elf, const struct elf_section_header *header)
{
    VEC_EACH (section, &elf->unpacked) {
        if (section->header == header)
            return *section;
    }
    struct cursor in = cursor_over(header->data, header->size);
    uint64_t size = 0;
    uint32_t method = read_compression_header(elf, header, &in, &size);
    struct unpacked_section section = {.header = header, .size = size};
    const char *cause = "is damaged";
    if (method == ELFCOMPRESS_ZLIB)
        section.data = decompress_zlib(in.data + in.offset, cursor_left(&in), size);
    else if (method == ELFCOMPRESS_ZSTD)
        section.data = decompress_zstd(in.data + in.offset, cursor_left(&in), size);
    else
        cause = "is compressed by an unknown method";
    if (!section.data && !elf->section_problem)
        elf->section_problem = xasprintf("section %s of %s %s", header->name, elf->path, cause);
    VEC_PUSH(&elf->unpacked, section);
    return section;
}

/** The unwind sections of a file whose section headers were removed. */
static bool section_from_segments(const struct elf_file *elf, const char *name,
                                  struct elf_section *section_out)
{
    enum {
        POINTER_OFFSET = 4,
        PC_RELATIVE_32_BIT = 0x1b,
    };
    struct elf_section index;
    if (!elf->layout.eh_frame_hdr_size || !elf_file_bytes_at(elf, elf->layout.eh_frame_hdr, &index))
        return false;
    index.size = MIN(index.size, elf->layout.eh_frame_hdr_size);
    if (text_equal(name, ".eh_frame_hdr")) {
        *section_out = index;
        return true;
    }
    struct cursor in = cursor_over(index.data, index.size);
    cursor_u8(&in); // version
    uint8_t encoding = cursor_u8(&in);
    cursor_seek(&in, POINTER_OFFSET);
    struct elf_addr start = {index.address.value + POINTER_OFFSET +
                             (uint64_t)(int64_t)(int32_t)cursor_u32(&in)};
    return text_equal(name, ".eh_frame") && !in.failed && encoding == PC_RELATIVE_32_BIT &&
           elf_file_bytes_at(elf, start, section_out);
}

bool elf_file_section(struct elf_file *elf, const char *name, struct elf_section *section_out)
{
    const struct elf_section_header *header = find_section(elf, name);
    if (!header)
        return elf->layout.sections.count <= 1 && section_from_segments(elf, name, section_out);
    struct elf_section section = {header->data, header->size, header->address};
    if (header->flags & SHF_COMPRESSED || text_starts_with(header->name, OLD_COMPRESSED_PREFIX)) {
        pthread_mutex_lock(&elf->lock);
        struct unpacked_section unpacked = unpack(elf, header);
        pthread_mutex_unlock(&elf->lock);
        section.data = unpacked.data;
        section.size = unpacked.size;
    }
    if (section.data)
        *section_out = section;
    return section.data;
}

const char *elf_file_section_problem(struct elf_file *elf)
{
    pthread_mutex_lock(&elf->lock);
    const char *problem = elf->section_problem;
    pthread_mutex_unlock(&elf->lock);
    return problem;
}
