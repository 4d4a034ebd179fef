#include "runtime/stack/loader.h"

#include "runtime/system.h"
#include "runtime/text.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#ifdef DLFO_STRUCT_HAS_EH_DBASE
#pragma weak _dl_find_object // glibc 2.35
#endif

enum {
    KNOWN_HEADER_SLOTS = 1024
};

const Elf64_Phdr *loader_segment_at(const struct loaded_object *object, uint64_t address)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        if (segment->p_type == PT_LOAD &&
            address - object->bias - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

const Elf64_Phdr *loader_segment_of_type(const struct loaded_object *object, uint32_t type)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        if (object->segments[i].p_type == type)
            return &object->segments[i];
    }
    return NULL;
}

static struct loaded_object describe_program(const struct link_map *link)
{
    struct loaded_object program = {.link = link,
                                    .segments = (const Elf64_Phdr *)getauxval(AT_PHDR),
                                    .segment_count = getauxval(AT_PHNUM)};
    const Elf64_Phdr *headers = loader_segment_of_type(&program, PT_PHDR);
    program.bias = headers ? (uint64_t)program.segments - headers->p_vaddr : 0;
    program.entry = getauxval(AT_ENTRY) - program.bias;
    return program;
}

/** `header` is where the ELF header should be, and is readable. */
static bool describe(const struct link_map *link, const Elf64_Ehdr *header,
                     struct loaded_object *object)
{
    if (!link->l_prev) {
        *object = describe_program(link);
        return true;
    }
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    // Tools such as patchelf move the program headers out of the first page.
    uint64_t segments = (uint64_t)header + header->e_phoff;
    uint64_t last_byte = segments + header->e_phnum * sizeof(Elf64_Phdr) - 1;
    if (last_byte - (uint64_t)header >= PAGE_BYTES &&
        !(system_can_read(segments) && system_can_read(last_byte)))
        return false;
    *object = (struct loaded_object){link, link->l_addr, (const Elf64_Phdr *)segments,
                                     header->e_phnum, header->e_entry};
    return true;
}

/** The list that the loader keeps for debuggers, or NULL. */
static const struct r_debug *find_debugger_interface(void)
{
    struct loaded_object program = describe_program(NULL);
    const Elf64_Phdr *dynamic = loader_segment_of_type(&program, PT_DYNAMIC);
    if (!dynamic)
        return NULL;
    for (const Elf64_Dyn *entry = (const void *)(program.bias + dynamic->p_vaddr);
         entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_DEBUG)
            return (const struct r_debug *)entry->d_un.d_ptr;
    }
    return NULL;
}

static const struct r_debug *debugger_interface(void)
{
    static const struct r_debug *_Atomic found;
    if (!found)
        found = find_debugger_interface();
    return found;
}

/** A library's header is at its bias, unless it was linked for another address than 0. */
static bool can_read_header(const struct link_map *link)
{
    static _Atomic uint64_t readable[KNOWN_HEADER_SLOTS];
    _Atomic uint64_t *slot = &readable[hash_mix(0, link->l_addr) % KNOWN_HEADER_SLOTS];
    if (!link->l_addr || (*slot != link->l_addr && !system_can_read(link->l_addr)))
        return false;
    *slot = link->l_addr;
    return true;
}

/** For musl, which never unloads, and for older glibc, which announces that it is about to. */
static bool search_link_maps(uint64_t address, struct loaded_object *object)
{
    const volatile struct r_debug *debug = debugger_interface();
    const struct link_map *link = debug ? debug->r_map : NULL;
    for (; link && debug->r_state != RT_DELETE; link = link->l_next) {
        bool may_hold = !link->l_prev || (link->l_addr <= address && can_read_header(link));
        if (may_hold && describe(link, (const Elf64_Ehdr *)link->l_addr, object) &&
            loader_segment_at(object, address))
            return true;
    }
    return false;
}

bool loader_find(uint64_t address, struct loaded_object *object)
{
#ifdef DLFO_STRUCT_HAS_EH_DBASE
    if (_dl_find_object) {
        struct dl_find_object found;
        return _dl_find_object((void *)address, &found) == 0 &&
               describe(found.dlfo_link_map, found.dlfo_map_start, object);
    }
#endif
    return search_link_maps(address, object);
}

bool loader_has_address(uint64_t address)
{
#ifdef DLFO_STRUCT_HAS_EH_DBASE
    struct dl_find_object found;
    if (_dl_find_object)
        return _dl_find_object((void *)address, &found) == 0;
#endif
    struct loaded_object object;
    return search_link_maps(address, &object);
}

static size_t find_build_id_note(uint64_t start, uint64_t size, uint64_t alignment,
                                 const uint8_t **bytes)
{
    for (uint64_t offset = 0; offset + sizeof(Elf64_Nhdr) <= size;) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)(start + offset);
        uint64_t content = (offset + sizeof(*note) + note->n_namesz + alignment - 1) & -alignment;
        if (content + note->n_descsz > size)
            break;
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof(ELF_NOTE_GNU) &&
            memcmp(note + 1, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0) {
            *bytes = (const uint8_t *)(start + content);
            return note->n_descsz;
        }
        offset = (content + note->n_descsz + alignment - 1) & -alignment;
    }
    return 0;
}

size_t loader_build_id(const struct loaded_object *object, const uint8_t **bytes)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *notes = &object->segments[i];
        uint64_t start = object->bias + notes->p_vaddr;
        if (notes->p_type != PT_NOTE || !loader_segment_at(object, start))
            continue;
        uint64_t alignment = notes->p_align == sizeof(uint64_t) ? notes->p_align : sizeof(uint32_t);
        size_t size = find_build_id_note(start, notes->p_memsz, alignment, bytes);
        if (size)
            return size;
    }
    return 0;
}

/** Whatever the list has up to the loader itself came with the program, not from dlopen(). */
bool loader_is_permanent(const struct loaded_object *object)
{
    const struct r_debug *debug = debugger_interface();
    if (!debug)
        return !object->link->l_prev;
    for (const struct link_map *link = debug->r_map; link; link = link->l_next) {
        if (link == object->link)
            return true;
        if (link->l_addr == debug->r_ldbase)
            break;
    }
    return false;
}

bool loader_has_library(const char *part_of_name)
{
    const struct r_debug *debug = debugger_interface();
    for (const struct link_map *link = debug ? debug->r_map : NULL; link; link = link->l_next) {
        if (strstr(link->l_name, part_of_name))
            return true;
    }
    return false;
}

static bool read_link(const char *link, char *path, size_t path_size)
{
    long length = SYSTEM_CALL(SYS_readlinkat, AT_FDCWD, link, path, path_size - 1);
    if (length > 0)
        path[length] = '\0';
    return length > 0;
}

void loader_path(const struct loaded_object *object, uint64_t start, uint64_t end, char *path,
                 size_t path_size)
{
    uint64_t vdso = getauxval(AT_SYSINFO_EHDR);
    struct text name = text_over(path, path_size);
    if (vdso >= start && vdso < end) {
        text_add(&name, "[vdso]");
        return;
    }
    // The kernel's name comes first: the loader's may be a symbolic link, or relative.
    char link_bytes[sizeof("/proc/self/map_files/-") + 2 * sizeof("ffffffffffffffff")];
    struct text link = text_over(link_bytes, sizeof(link_bytes));
    text_add(&link, "/proc/self/map_files/");
    text_add_number(&link, start, 16);
    text_add(&link, "-");
    text_add_number(&link, end, 16);
    if (read_link(link_bytes, path, path_size))
        return;
    if (object->link->l_prev)
        text_add_absolute_path(&name, object->link->l_name);
    else if (!read_link("/proc/thread-self/exe", path, path_size))
        text_add_absolute_path(&name, (const char *)getauxval(AT_EXECFN));
}
