/*
 * An ELF file: its segments, sections and build ID. The file is mapped and no descriptor is kept,
 * so it stays readable after it is deleted or replaced. Nothing in it is trusted, and truncating it
 * meanwhile is harmless: the lost part reads as zeros and elf_file_changed() turns true.
 *
 * All that is returned is borrowed until elf_file_destroy(). Safe from any thread.
 */
#pragma once

#include "base/address.h"
#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct elf_file;

struct elf_section {
    const uint8_t *data; // decompressed; not aligned
    size_t size;
    struct elf_addr address; // 0 unless the section is loaded
};

/** A PT_LOAD segment. */
struct elf_segment {
    struct elf_addr address;
    uint64_t file_offset;
    uint64_t file_size;
    bool executable;
    bool writable;
};

/** A section as its header describes it. */
struct elf_section_header {
    const char *name;
    uint32_t type; // SHT_*
    uint32_t link;
    uint64_t flags; // SHF_*
    struct elf_addr address;
    uint64_t size;
    const uint8_t *data; // as stored; NULL if the file does not hold it
};

/** Opens a regular file with the invoking user's rights; never blocks on a FIFO or a device. */
MUST_USE struct error *elf_file_open(const char *path, struct elf_file **elf_out);
/** `fd` is borrowed for the call. `path` is the name that the file has for its own process. */
MUST_USE struct error *elf_file_from_fd(int fd, const char *path, struct elf_file **elf_out);
/** For an image with no file, such as the vDSO. The bytes are copied. */
MUST_USE struct error *elf_file_from_memory(const void *data, size_t size, const char *name,
                                            struct elf_file **elf_out);
void elf_file_destroy(struct elf_file *elf);
DEFINE_CLEANUP(elf_file_destroy, struct elf_file *)

const char *elf_file_path(const struct elf_file *elf);
/** Lower-case hex; empty if the file has none. */
const char *elf_file_build_id(const struct elf_file *elf);
uid_t elf_file_owner(const struct elf_file *elf);
uint16_t elf_file_machine(const struct elf_file *elf); // EM_*
bool elf_file_is_64_bit(const struct elf_file *elf);
struct elf_addr elf_file_entry(const struct elf_file *elf);
/** Whether the Go toolchain linked it. */
bool elf_file_is_go(const struct elf_file *elf);
/** Whether it was found to be truncated or rewritten since it was opened. */
bool elf_file_changed(const struct elf_file *elf);

const struct elf_segment *elf_file_segments(const struct elf_file *elf, size_t *count_out);
/**
 * The address of the byte at `file_offset`, which for a mapping is `runtime - start + pgoff`.
 * Convert the exact byte: lld and mold put several segments in one page of the file.
 */
bool elf_file_offset_to_address(const struct elf_file *elf, uint64_t file_offset,
                                struct elf_addr *address_out);
bool elf_file_address_to_offset(const struct elf_file *elf, struct elf_addr address,
                                uint64_t *file_offset_out);
/** The bytes from `address` to the end of its segment's part of the file. */
bool elf_file_bytes_at(const struct elf_file *elf, struct elf_addr address,
                       struct elf_section *bytes_out);

const struct elf_section_header *elf_file_section_headers(const struct elf_file *elf,
                                                          size_t *count_out);
/** The whole file. */
struct elf_section elf_file_image(const struct elf_file *elf);

/** Whether it has the section, with contents. Decompresses nothing. */
bool elf_file_has_section(const struct elf_file *elf, const char *name);
/**
 * The section called `name`, decompressed on first use (zlib, zstd, .zdebug). False if it is absent
 * or unreadable. ".eh_frame_hdr" and ".eh_frame" are also found in a file with no section headers.
 */
bool elf_file_section(struct elf_file *elf, const char *name, struct elf_section *section_out);
/** Why a section that is present could not be read, or NULL. */
const char *elf_file_section_problem(struct elf_file *elf);
