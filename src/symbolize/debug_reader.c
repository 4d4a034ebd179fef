#include "symbolize/debug_reader.h"

#include "base/sorted.h"
#include "base/text.h"
#include "symbolize/die.h"
#include "symbolize/dwarf_package.h"

struct debug_reader {
    struct debug_source source;
    size_t section_count;
    struct address_range code;
    struct dwarf_view main;
    struct dwarf_view supplement;
    struct elf_file *supplement_file;
    bool lacks_shared_parts;
    struct elf_file *package;
    bool looked_for_package;
    char *problem;
};

PRINTF_LIKE(2) static void note_problem(struct debug_reader *reader, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!reader->problem)
        reader->problem = xvasprintf(format, args);
    va_end(args);
}

static struct address_range find_code(const struct elf_file *elf)
{
    size_t count;
    const struct elf_section_header *sections = elf_file_section_headers(elf, &count);
    struct address_range code = {.start = UINT64_MAX};
    for (size_t index = 0; index < count; index++) {
        if (sections[index].flags & SHF_EXECINSTR) {
            code.start = MIN(code.start, sections[index].address.value);
            code.end = MAX(code.end, sections[index].address.value + sections[index].size);
        }
    }
    // Compiled tables hold offsets of 32 bits.
    code.end = MIN(code.end, code.start + UINT32_MAX);
    return code;
}

static void attach_supplement(struct debug_reader *reader)
{
    reader->supplement_file = debug_search_supplement(reader->source.search, reader->source.dwarf);
    if (reader->supplement_file)
        dwarf_view_load(&reader->supplement, reader->supplement_file, reader->section_count);
    // A supplement may hold only strings, and libdw wants some unit or line table in a file.
    static const uint8_t no_lines[sizeof(uint32_t)];
    if (reader->supplement_file && !reader->supplement.sections[DEBUG_LINE].size)
        reader->supplement.sections[DEBUG_LINE] = (struct bytes){no_lines, sizeof(no_lines)};
    if (reader->supplement_file && dwarf_view_open(&reader->supplement)) {
        dwarf_setalt(reader->main.dwarf, reader->supplement.dwarf);
        return;
    }
    reader->lacks_shared_parts = true;
    note_problem(reader, "the dwz file that %s shares with others is missing",
                 elf_file_path(reader->source.dwarf));
}

struct debug_reader *debug_reader_create(const struct debug_source *source, bool with_variables)
{
    struct debug_reader *reader = xcalloc(1, sizeof(*reader));
    reader->source = *source;
    reader->section_count = with_variables ? DEBUG_SECTION_COUNT : DEBUG_SECTIONS_FOR_NAMES;
    reader->code = find_code(source->dwarf);
    dwarf_view_load(&reader->main, source->dwarf, reader->section_count);
    if (elf_file_section_problem(source->dwarf)) {
        reader->lacks_shared_parts = true;
        note_problem(reader, "%s", elf_file_section_problem(source->dwarf));
    }
    if (!dwarf_view_open(&reader->main))
        note_problem(reader, "the DWARF in %s is unreadable", elf_file_path(source->dwarf));
    else if (debug_file_has_supplement(source->dwarf))
        attach_supplement(reader);
    return reader;
}

void debug_reader_destroy(struct debug_reader *reader)
{
    if (!reader)
        return;
    dwarf_view_deinit(&reader->main);
    dwarf_view_deinit(&reader->supplement);
    elf_file_destroy(reader->supplement_file);
    elf_file_destroy(reader->package);
    free(reader->problem);
    free(reader);
}

const char *debug_reader_problem(const struct debug_reader *reader)
{
    return reader->problem;
}

bool debug_reader_is_code(const struct debug_reader *reader, uint64_t address)
{
    return address >= reader->code.start && address < reader->code.end;
}

uint64_t debug_reader_code_start(const struct debug_reader *reader)
{
    return reader->code.start;
}

bool debug_unit_code_of(const struct debug_unit *unit, Dwarf_Die *die, range_vec *ranges)
{
    ranges->count = 0;
    bool claims_code = false;
    bool needs_base = unit->split_base && dwarf_hasattr(die, DW_AT_ranges);
    Dwarf_Addr base = 0;
    Dwarf_Addr start;
    Dwarf_Addr end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        claims_code = true;
        uint64_t shift = needs_base && base == 0 ? unit->split_base : 0;
        if (start < end && debug_reader_is_code(unit->reader, start + shift))
            VEC_PUSH(ranges, (struct address_range){start + shift,
                                                    MIN(end + shift, unit->reader->code.end)});
    }
    return claims_code;
}

static int compare_unit_ranges(const void *left, const void *right)
{
    const struct unit_range *a = left;
    const struct unit_range *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->unit, b->unit);
}

/** Every unit with a copy of an inline function may claim the one kept, which is the first's. */
static void remove_overlaps(unit_range_vec *ranges)
{
    VEC_SORT(ranges, compare_unit_ranges);
    size_t kept = 0;
    uint64_t covered_to = 0;
    VEC_EACH (range, ranges) {
        if (range->end <= covered_to)
            continue;
        range->start = MAX(range->start, covered_to);
        covered_to = range->end;
        ranges->items[kept++] = *range;
    }
    ranges->count = kept;
}

// .debug_aranges would be quicker, but Clang and rustc leave it out or incomplete.
void debug_reader_list_units(struct debug_reader *reader, unit_range_vec *ranges)
{
    struct debug_unit unit = {.reader = reader};
    CLEANUP(vec_deinit) range_vec code = {0};
    uint8_t type;
    for (Dwarf_CU *at = NULL;
         dwarf_get_units(reader->main.dwarf, at, &at, NULL, &type, &unit.root, NULL) == 0;) {
        if (type != DW_UT_compile && type != DW_UT_skeleton && type != DW_UT_split_compile)
            continue;
        debug_unit_code_of(&unit, &unit.root, &code);
        VEC_EACH (range, &code)
            VEC_PUSH(ranges,
                     (struct unit_range){range->start, range->end, dwarf_dieoffset(&unit.root)});
    }
    remove_overlaps(ranges);
}

const struct unit_range *unit_ranges_find(const unit_range_vec *ranges, uint64_t address)
{
    size_t count = COUNT_UP_TO(ranges->items, ranges->count, start, address);
    return count && address < ranges->items[count - 1].end ? &ranges->items[count - 1] : NULL;
}

static struct bytes bytes_from(struct bytes bytes, uint64_t offset)
{
    return offset < bytes.size ? (struct bytes){bytes.data + offset, bytes.size - offset}
                               : (struct bytes){0};
}

static uint64_t unit_id(Dwarf_CU *unit)
{
    uint64_t id = 0;
    dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL);
    return id;
}

/** Opens `unit->split`, whose own sections are set, with those it borrows from the linked file. */
static bool open_split(struct debug_unit *unit)
{
    const struct bytes *linked = unit->reader->main.sections;
    Dwarf_Die *skeleton = &unit->skeleton;
    uint64_t address_base =
        die_number(skeleton, DW_AT_addr_base, die_number(skeleton, DW_AT_GNU_addr_base, 0));
    unit->split.sections[DEBUG_ADDR] = bytes_from(linked[DEBUG_ADDR], address_base);
    unit->split.sections[DEBUG_RANGES] =
        bytes_from(linked[DEBUG_RANGES], die_number(skeleton, DW_AT_GNU_ranges_base, 0));
    dwarf_view_open(&unit->split);
    Dwarf_Die root;
    for (Dwarf_CU *at = NULL;
         dwarf_get_units(unit->split.dwarf, at, &at, NULL, NULL, &root, NULL) == 0;) {
        if (unit_id(at) != unit_id(skeleton->cu))
            continue;
        unit->root = root;
        Dwarf_Addr base;
        unit->split_base = dwarf_lowpc(skeleton, &base) == 0 ? base : 0;
        return true;
    }
    return false;
}

static void load_split(struct debug_unit *unit, struct elf_file *file)
{
    dwarf_view_deinit(&unit->split);
    unit->split.is_split = true;
    dwarf_view_load(&unit->split, file, unit->reader->section_count);
}

static bool open_from_package(struct debug_unit *unit)
{
    struct debug_reader *reader = unit->reader;
    if (!reader->looked_for_package) {
        const char *binary = elf_file_path(reader->source.binary);
        CLEANUP(free_p) char *name = xasprintf("%s.dwp", path_basename(binary));
        reader->package = debug_search_companion(reader->source.search, binary, name);
        reader->looked_for_package = true;
    }
    struct elf_section index;
    if (!reader->package || !elf_file_section(reader->package, ".debug_cu_index", &index))
        return false;
    load_split(unit, reader->package);
    return dwarf_package_select((struct bytes){index.data, index.size}, unit_id(unit->skeleton.cu),
                                unit->split.sections) &&
           open_split(unit);
}

/** Takes `file`, which may be NULL. */
static bool open_from_file(struct debug_unit *unit, struct elf_file *file)
{
    if (!file)
        return false;
    load_split(unit, file);
    elf_file_destroy(unit->split_file);
    unit->split_file = file;
    return open_split(unit);
}

static bool find_split_unit(struct debug_unit *unit, const char *name)
{
    const struct debug_source *source = &unit->reader->source;
    const char *directory = die_text(&unit->skeleton, DW_AT_comp_dir);
    CLEANUP(free_p)
    char *path = *name == '/' || !*directory ? xstrdup(name) : xasprintf("%s/%s", directory, name);
    if (open_from_package(unit) || open_from_file(unit, debug_search_open(source->search, path)) ||
        open_from_file(unit, debug_search_companion(source->search, elf_file_path(source->binary),
                                                    path_basename(name))))
        return true;
    note_problem(unit->reader, "its split DWARF file %s is missing or from another build", path);
    return false;
}

bool debug_unit_init(struct debug_unit *unit, struct debug_reader *reader, uint64_t offset)
{
    *unit = (struct debug_unit){.reader = reader};
    if (!dwarf_offdie(reader->main.dwarf, offset, &unit->skeleton))
        return false;
    unit->root = unit->skeleton;
    const char *split_name = die_text(&unit->skeleton, DW_AT_dwo_name);
    if (!*split_name)
        split_name = die_text(&unit->skeleton, DW_AT_GNU_dwo_name);
    unit->is_whole =
        (!*split_name || find_split_unit(unit, split_name)) && !reader->lacks_shared_parts;
    return true;
}

void debug_unit_deinit(struct debug_unit *unit)
{
    dwarf_view_deinit(&unit->split);
    elf_file_destroy(unit->split_file);
    unit->split_file = NULL;
}

void debug_unit_line_program(const struct debug_unit *unit, Dwarf_CU *owner,
                             struct line_program *program)
{
    const struct debug_reader *reader = unit->reader;
    Dwarf *file = dwarf_cu_getdwarf(owner);
    Dwarf_Die root = unit->skeleton;
    if (file != unit->split.dwarf)
        dwarf_cu_die(owner, &root, NULL, NULL, NULL, NULL, NULL, NULL);
    const struct dwarf_view *view =
        file == reader->supplement.dwarf ? &reader->supplement : &reader->main;
    struct line_sections sections = {
        .line = view->sections[DEBUG_LINE],
        .line_strings = view->sections[DEBUG_LINE_STR],
        .strings = view->sections[DEBUG_STR],
        .supplement_strings = reader->supplement.sections[DEBUG_STR],
    };
    line_program_init(program, &sections, die_number(&root, DW_AT_stmt_list, UINT64_MAX),
                      die_text(&root, DW_AT_comp_dir));
}
