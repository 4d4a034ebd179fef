#include "inspect/trace/traced_file.h"

#include <dlfcn.h>
#include <elf.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <link.h>
#include <sys/stat.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/text.h"
#include "binary/elf_symbols.h"
#include "inspect/trace/exits.h"
#include "inspect/trace/parameters.h"
#include "inspect/trace/usdt.h"
#include "record/elf_unwind.h"

// The dynamic loader calls this, for debuggers, before and after it maps libraries.
#define LOADER_HOOK "_dl_debug_state"

// These read their own return address, or return more than once.
#define NEVER_RETURN_PROBED "@(*setjmp*|*context|*vfork|*clone*|*dl*open|*dl*sym|*mcount*|_dl_*)"

struct search {
    struct catalog *catalog;
    struct traced_file *file;
    struct unwind_table *table;
    struct pattern *pattern;
    VEC(struct function_match) matches; // each function and fragment once
    struct arena names;
};

static bool add_uprobe(struct search *search, uprobe_vec *uprobes, uint64_t address, uint32_t site)
{
    struct uprobe uprobe = {.site = site};
    if (!elf_file_address_to_offset(search->file->elf, (struct elf_addr){address},
                                    &uprobe.file_offset))
        return false;
    VEC_PUSH(uprobes, uprobe);
    return true;
}

/** Adds the uprobes that time a function, or says why there can be none. */
static const char *add_exits(struct search *search, struct probe *probe, const char *symbol,
                             const struct function_exits *exits)
{
    struct traced_file *file = search->file;
    if (elf_file_is_go(file->elf))
        return "Go moves its stacks, which return probes would break";
    if (!exits->has_other_exits && !exits->returns.count)
        return "it never returns";
    if (!exits->has_other_exits && exits->returns.items[0] == exits->entry)
        return "it is a single instruction";
    if (exits->has_other_exits &&
        (!exits->has_return_address || fnmatch(NEVER_RETURN_PROBED, symbol, FNM_EXTMATCH) == 0))
        return "a return probe would break it";
    struct ebpf_site site = {.role = exits->has_other_exits ? EBPF_SITE_RETURNED : EBPF_SITE_EXIT};
    uint32_t number;
    if (!catalog_add_site(search->catalog, probe, site, NULL, &number))
        return "there are too many probes";
    if (exits->has_other_exits) {
        add_uprobe(search, &file->return_probes, exits->entry, number);
        probe->why_untimed = "it may end in a tail call, and a return probe would break this "
                             "program's exceptions or coroutines";
        return NULL;
    }
    VEC_EACH (address, &exits->returns)
        add_uprobe(search, &file->uprobes, *address, number);
    return NULL;
}

static void find_parameters(struct search *search, struct probe *probe, const char *symbol,
                            uint64_t entry, parameter_vec *parameters)
{
    struct traced_file *file = search->file;
    if (!file->values)
        file->values = value_reader_create(file->symbolizer);
    bool is_go = elf_file_is_go(file->elf);
    if (parameters_of_function(file->values, entry, !is_go && strchr(symbol, '.'), parameters))
        return;
    probe->is_untyped = true;
    if (!is_go)
        parameters_untyped(parameters);
}

/** Where static functions share a name, there is no telling whose a cold part is. */
static struct function_code code_of(const struct search *search,
                                    const struct function_match *function)
{
    CLEANUP(free_p) char *cold_symbol = xasprintf("%s.cold", function->symbol);
    struct function_code code = {function->start.value, function->size};
    size_t namesakes = 0;
    VEC_EACH (other, &search->matches) {
        namesakes += text_equal(other->symbol, function->symbol);
        if (text_equal(other->symbol, cold_symbol))
            code = (struct function_code){code.start, code.size, other->start.value, other->size};
    }
    code.cold_size = namesakes == 1 ? code.cold_size : 0;
    return code;
}

static void add_function(struct search *search, const struct function_match *function)
{
    struct traced_file *file = search->file;
    struct probe *probe =
        catalog_probe(search->catalog, PROBE_FUNCTION, function->name, elf_file_path(file->elf));
    if (!probe)
        return;
    const char *symbol = function->symbol;
    struct function_exits exits = {0};
    function_exits_find(file->elf, search->table, code_of(search, function), &exits);
    const char *why_untimed = add_exits(search, probe, symbol, &exits);
    vec_deinit(&exits.returns);
    probe->why_untimed = why_untimed ?: probe->why_untimed;

    struct ebpf_site site = {.role = EBPF_SITE_ENTRY, .is_timed = !why_untimed};
    site.starts_a_loop = exits.loops_to_entry && site.is_timed && !exits.has_other_exits;
    if (exits.loops_to_entry && !site.starts_a_loop)
        catalog_warn(search->catalog,
                     "%s loops back to its first instruction, and each turn counts as a call.",
                     probe->name);
    CLEANUP(vec_deinit) parameter_vec parameters = {0};
    if (search->catalog->wants_arguments)
        find_parameters(search, probe, symbol, exits.entry, &parameters);
    uint32_t number;
    if (catalog_add_site(search->catalog, probe, site, &parameters, &number))
        add_uprobe(search, &file->uprobes, exits.entry, number);
}

/** The symbol is a resolver. If Sonde has the same library, it has had the same code chosen. */
static bool resolve_indirect(const struct search *search, struct function_match *function)
{
    const struct traced_file *file = search->file;
    const char *path = elf_file_path(file->elf);
    struct stat ours, theirs;
    if (stat(path, &ours) != 0 || fstat(file->fd, &theirs) != 0 || ours.st_dev != theirs.st_dev ||
        ours.st_ino != theirs.st_ino)
        return false;
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return false;
    struct link_map *loaded = NULL;
    uint64_t address = (uintptr_t)dlsym(library, function->name);
    address -= dlinfo(library, RTLD_DI_LINKMAP, &loaded) == 0 ? loaded->l_addr : address;
    dlclose(library);
    uint64_t start, end;
    if (!unwind_table_function(search->table, address, &start, &end))
        return false;
    function->start.value = address;
    function->size = end - address;
    return true;
}

static void visit_function(void *context, const struct function_match *match)
{
    struct search *search = context;
    struct function_match function = *match;
    if (text_ends_with(function.name, "@plt") || search->matches.count == EBPF_MAX_SITES)
        return;
    if (function.is_indirect && !resolve_indirect(search, &function)) {
        catalog_warn(search->catalog,
                     "%s in %s is chosen at run time among several versions. Trace those, with a "
                     "pattern such as '*%s*'.",
                     function.name, elf_file_path(search->file->elf), function.name);
        return;
    }
    search->pattern->has_matched |= !function.is_fragment;
    VEC_EACH (known, &search->matches)
        if (known->start.value == function.start.value)
            return;
    function.name = arena_copy_text(&search->names, match->name, strlen(match->name));
    function.symbol = arena_copy_text(&search->names, match->symbol, strlen(match->symbol));
    VEC_PUSH(&search->matches, function);
}

static bool matches_usdt(struct catalog *catalog, const char *name)
{
    bool matches = false;
    VEC_EACH (pattern, &catalog->patterns)
        if (pattern->kind == PROBE_USDT && fnmatch(pattern->text, name, 0) == 0)
            matches = pattern->has_matched = true;
    return matches;
}

static void add_tracepoint(struct search *search, const char *name, const struct usdt_site *site)
{
    struct traced_file *file = search->file;
    struct probe *probe =
        catalog_probe(search->catalog, PROBE_USDT, name, elf_file_path(file->elf));
    CLEANUP(vec_deinit) parameter_vec parameters = {0};
    usdt_parameters(site->arguments, &parameters);
    uint32_t number;
    if (!probe ||
        !catalog_add_site(search->catalog, probe, (struct ebpf_site){0}, &parameters, &number) ||
        !add_uprobe(search, &file->uprobes, site->address, number))
        return;
    if (site->semaphore)
        elf_file_address_to_offset(file->elf, (struct elf_addr){site->semaphore},
                                   &VEC_LAST(&file->uprobes).semaphore_offset);
}

static void add_tracepoints(struct search *search)
{
    struct elf_section section;
    if (!elf_file_section(search->file->elf, ".note.stapsdt", &section))
        return;
    struct cursor notes = cursor_over(section.data, section.size);
    for (struct usdt_site site; usdt_next(&notes, &site);) {
        CLEANUP(free_p) char *name = xasprintf(USDT_PREFIX "%s:%s", site.provider, site.name);
        if (matches_usdt(search->catalog, name))
            add_tracepoint(search, name, &site);
    }
}

static void read_dynamic_symbols(struct search *search, bool holds_at_loads)
{
    struct traced_file *file = search->file;
    struct elf_symbols symbols = elf_symbols_of(file->elf, SHT_DYNSYM);
    for (size_t i = 0; i < symbols.count; i++) {
        struct elf_symbol symbol = elf_symbols_get(&symbols, i);
        uint32_t site;
        if (symbol.section == SHN_UNDEF)
            file->unwinds_stacks |=
                text_equal(symbol.name, "makecontext") || text_equal(symbol.name, "backtrace");
        else if (holds_at_loads && text_equal(symbol.name, LOADER_HOOK) &&
                 catalog_add_site(search->catalog, NULL, (struct ebpf_site){.role = EBPF_SITE_HOLD},
                                  NULL, &site))
            add_uprobe(search, &file->uprobes, symbol.address.value, site);
    }
}

/** The C library has handlers too, but only to clean up after the exceptions of others. */
static bool has_exceptions(const struct elf_file *elf)
{
    return elf_file_has_section(elf, ".gcc_except_table") &&
           fnmatch("lib@(c|pthread)[.-]*", path_basename(elf_file_path(elf)), FNM_EXTMATCH) != 0;
}

static void find_probes(const struct traced_file_options *options, struct traced_file *file)
{
    file->unwinds_stacks = elf_file_is_go(file->elf) || has_exceptions(file->elf);
    file->symbolizer =
        symbolizer_create(file->elf, &(struct debug_search){options->debug, NO_TARGET_ROOT});
    struct search search = {options->catalog, file, elf_unwind_table_create(file->elf, NULL)};
    read_dynamic_symbols(&search, options->holds_at_loads);
    add_tracepoints(&search);
    VEC_EACH (pattern, &options->catalog->patterns) {
        search.pattern = pattern;
        if (pattern->kind == PROBE_FUNCTION)
            symbolizer_find_functions(file->symbolizer, pattern->text, visit_function, &search);
    }
    VEC_EACH (function, &search.matches)
        if (!function->is_fragment)
            add_function(&search, function);
    vec_deinit(&search.matches);
    arena_deinit(&search.names);
    free(search.table);
}

/** The first way reaches a deleted file too, but needs more privilege. */
static struct error *open_mapped(pid_t tid, const struct raw_mapping *mapping, int *fd)
{
    CLEANUP(free_p)
    char *link =
        xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, mapping->start, mapping->end);
    CLEANUP(error_destroy_p) struct error *err = file_open_regular(link, fd);
    if (!err)
        return NULL;
    CLEANUP(free_p) char *path = xasprintf("/proc/%d/root%s", tid, mapping->path);
    TRY(file_open_regular(path, fd));
    struct stat status;
    if (fstat(*fd, &status) != 0 || status.st_ino != mapping->inode)
        return error_new(ERROR_NOT_FOUND, "it has been replaced");
    return NULL;
}

struct traced_file *traced_file_create(const struct traced_file_options *options, pid_t tid,
                                       const struct raw_mapping *mapping)
{
    struct traced_file *file = xcalloc(1, sizeof(*file));
    *file = (struct traced_file){mapping->device, mapping->inode, .fd = -1};
    CLEANUP(error_destroy_p) struct error *err = open_mapped(tid, mapping, &file->fd);
    if (!err)
        err = elf_file_from_fd(file->fd, mapping->path, &file->elf);
    if (err && err->kind != ERROR_CORRUPT) // JIT compilers map files that are not ELF
        catalog_warn(options->catalog, "%s is not traced: %s.", mapping->path, err->message);
    if (!err && elf_file_is_64_bit(file->elf))
        find_probes(options, file);
    if (!file->uprobes.count)
        close_p(&file->fd);
    return file;
}

void traced_file_destroy(struct traced_file *file)
{
    vec_deinit(&file->uprobes);
    vec_deinit(&file->return_probes);
    value_reader_destroy(file->values);
    symbolizer_destroy(file->symbolizer);
    elf_file_destroy(file->elf);
    close_p(&file->fd);
    free(file);
}

size_t traced_file_count_inlined(const struct traced_file *file, const char *pattern)
{
    // Reading all the DWARF of those takes seconds.
    if (!file->symbolizer ||
        fnmatch("?(/usr)/lib*/*.so*", elf_file_path(file->elf), FNM_EXTMATCH) == 0)
        return 0;
    return symbolizer_count_inlined(file->symbolizer, pattern);
}
