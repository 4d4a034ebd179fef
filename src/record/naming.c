#include "record/naming.h"

#include "base/text.h"
#include "binary/debuginfod.h"
#include "profile/facts.h"
#include "record/elf_unwind.h"

#include <inttypes.h>

#define MAX_FOLDED_NAMES_SHOWN 3
#define WARNING_START "Some names in %s are missing: "

struct namer {
    struct profile *profile;
    module_id module;
    struct symbolizer *symbolizer;
    const struct unwind_table *unwind_table;
    struct unwind_table
        *own_table; // made for the first address that has no symbol, if none is given
    u32_vec frames;
    struct buffer text;
};

static void namer_deinit(struct namer *namer)
{
    free(namer->own_table);
    vec_deinit(&namer->frames);
    buffer_deinit(&namer->text);
}

static enum module_naming naming_of(struct symbolizer *symbolizer)
{
    static const enum module_naming namings[] = {
        [SYMBOLS_NONE] = NAMING_NONE,
        [SYMBOLS_EXPORTED] = NAMING_EXPORTED,
        [SYMBOLS_NAMES] = NAMING_SYMBOLS,
        [SYMBOLS_LINES] = NAMING_LINES,
    };
    return namings[symbolizer_quality(symbolizer)];
}

static const char *module_path(const struct profile *profile, module_id module)
{
    return profile_text(profile, profile->modules.items[module].path);
}

/** "first [folded with second, third]": no sample can tell which of them was called. */
static const char *name_with_folded(struct namer *namer, const char *name,
                                    const struct symbolized *found)
{
    if (!found->folded_count)
        return name;
    namer->text.size = 0;
    buffer_printf(&namer->text, "%s [folded with ", name);
    for (size_t index = 0; index < MIN(found->folded_count, MAX_FOLDED_NAMES_SHOWN); index++)
        buffer_printf(&namer->text, "%s%s", index ? ", " : "", found->folded_names[index]);
    buffer_append_text(&namer->text,
                       found->folded_count > MAX_FOLDED_NAMES_SHOWN ? " and more]" : "]");
    return buffer_text(&namer->text);
}

static void add_frames(struct namer *namer, const struct symbolized *found)
{
    struct profile *profile = namer->profile;
    for (size_t index = found->frame_count; index-- > 0;) {
        const struct source_frame *source = &found->frames[index];
        bool inlined = index + 1 < found->frame_count;
        const char *name = inlined ? source->name : name_with_folded(namer, source->name, found);
        struct function function = {
            .name = profile_string(profile, name),
            .linkage_name = text_equal(name, source->linkage_name)
                                ? 0
                                : profile_string(profile, source->linkage_name),
            .module = namer->module,
            .file = profile_string(profile, source->declaration_file),
            .line = source->declaration_line,
        };
        struct frame frame = {
            .function = profile_function(profile, function),
            .file = profile_string(profile, source->file),
            .line = source->line,
            .discriminator = source->discriminator,
            .inlined = inlined,
        };
        VEC_PUSH(&namer->frames, profile_frame(profile, frame));
    }
}

static bool find_function_start(struct namer *namer, uint64_t address, uint64_t *start)
{
    struct elf_file *elf = symbolizer_elf(namer->symbolizer);
    if (!elf)
        return false;
    if (!namer->unwind_table)
        namer->unwind_table = namer->own_table =
            elf_unwind_table_create(elf, symbolizer_debug_file(namer->symbolizer));
    uint64_t end;
    return unwind_table_function(namer->unwind_table, address, start, &end);
}

static void add_bare_frame(struct namer *namer, const char *name)
{
    struct source_frame frame = {.name = name, .linkage_name = name};
    add_frames(namer, &(struct symbolized){.frames = &frame, .frame_count = 1});
}

static void name_by_unwind_entry(struct namer *namer, uint64_t address)
{
    uint64_t start;
    if (!find_function_start(namer, address, &start))
        return;
    // A symbol that has no size still names the function that starts exactly at it.
    struct symbolized found;
    if (symbolizer_lookup(namer->symbolizer, (struct elf_addr){start}, &found) &&
        found.symbol_start.value == start && found.symbol_size == 1) {
        add_frames(namer, &found);
        return;
    }
    CLEANUP(free_p)
    char *name = xasprintf("%s+0x%" PRIx64,
                           path_basename(module_path(namer->profile, namer->module)), start);
    add_bare_frame(namer, name);
}

/** With `keep_if_in_doubt`, a name is replaced only while the symbolizer has missed nothing. */
static void name_location(struct namer *namer, location_id id, bool keep_if_in_doubt)
{
    struct location location = namer->profile->locations.items[id];
    struct symbolized found;
    namer->frames.count = 0;
    if (symbolizer_lookup(namer->symbolizer, (struct elf_addr){location.address}, &found))
        add_frames(namer, &found);
    else if (!location.frame_count)
        name_by_unwind_entry(namer, location.address);
    if (!(keep_if_in_doubt && symbolizer_problem(namer->symbolizer)))
        profile_name_location(namer->profile, id, namer->frames.items, namer->frames.count);
}

static void forget_warnings(struct profile *profile, const char *start)
{
    size_t kept = 0;
    VEC_EACH (warning, &profile->warnings) {
        if (!text_starts_with(profile_text(profile, *warning), start))
            profile->warnings.items[kept++] = *warning;
    }
    profile->warnings.count = kept;
}

static void warn_of_problem(struct profile *profile, module_id module,
                            const struct symbolizer *symbolizer)
{
    if (debuginfod_gave_up())
        profile_warn(profile, DEBUGINFOD_TIMEOUT_WARNING);
    const char *problem = symbolizer_problem(symbolizer);
    if (problem)
        profile_warn(profile, WARNING_START "%s.%s", module_path(profile, module), problem,
                     symbolizer_elf(symbolizer)
                         ? " Once the file is there, `sonde symbolize` names the profile again."
                         : "");
}

void naming_name_locations(struct profile *profile, module_id module, struct symbolizer *symbolizer,
                           const struct unwind_table *table, u32_vec *locations)
{
    if (!symbolizer) {
        profile->modules.items[module].naming = NAMING_NONE;
        return;
    }
    CLEANUP(namer_deinit) struct namer namer = {profile, module, symbolizer, table};
    symbolizer_refresh(symbolizer);
    size_t left = 0;
    VEC_EACH (id, locations) {
        if (!profile->locations.items[*id].frame_count)
            name_location(&namer, *id, false);
        if (!profile->locations.items[*id].frame_count)
            locations->items[left++] = *id;
    }
    locations->count = left;
    profile->modules.items[module].naming = naming_of(symbolizer);
    warn_of_problem(profile, module, symbolizer);
}

void naming_name_module(struct profile *profile, module_id module, struct symbolizer *symbolizer)
{
    CLEANUP(vec_deinit) u32_vec locations = {0};
    for (location_id id = 1; id < profile->locations.count; id++) {
        if (profile->locations.items[id].module == module)
            VEC_PUSH(&locations, id);
    }
    naming_name_locations(profile, module, symbolizer, NULL, &locations);
}

static void rename_module(struct profile *profile, module_id module, struct symbolizer *symbolizer)
{
    enum module_naming before = profile->modules.items[module].naming;
    enum module_naming now = naming_of(symbolizer);
    if (now < before)
        return;
    CLEANUP(namer_deinit) struct namer namer = {profile, module, symbolizer};
    for (location_id id = 1; id < profile->locations.count; id++) {
        const struct location *location = &profile->locations.items[id];
        if (location->module == module && location->address)
            name_location(&namer, id, now == before && location->frame_count);
    }
    profile->modules.items[module].naming = now;
    if (now > before || !symbolizer_problem(symbolizer)) {
        CLEANUP(free_p) char *start = xasprintf(WARNING_START, module_path(profile, module));
        forget_warnings(profile, start);
        warn_of_problem(profile, module, symbolizer);
    }
}

static bool has_unnamed_locations(const struct profile *profile, module_id module)
{
    VEC_EACH (location, &profile->locations) {
        if (location->module == module && !location->frame_count)
            return true;
    }
    return false;
}

static void name_from_files(struct profile *profile, module_id id,
                            const struct naming_options *options)
{
    struct module module = profile->modules.items[id];
    // Names from another tool may be better than ours, and its addresses not those of the file.
    bool may_rename = module.build_id && module.naming != NAMING_UNKNOWN;
    if (module.kind == MODULE_KERNEL || module.kind == MODULE_JIT ||
        !(may_rename || has_unnamed_locations(profile, id)))
        return;
    struct debug_search search = {options->debug, NO_TARGET_ROOT};
    const char *path = options->by_build_id_only ? NULL : module_path(profile, id);
    if (!path && options->locate)
        path = options->locate(options->context, profile_text(profile, module.build_id));
    CLEANUP(elf_file_destroy_p)
    struct elf_file *elf =
        debug_search_binary(&search, path, profile_text(profile, module.build_id));
    CLEANUP(symbolizer_destroy_p)
    struct symbolizer *symbolizer = elf ? symbolizer_create(elf, &search) : NULL;
    if (symbolizer && may_rename)
        rename_module(profile, id, symbolizer);
    else if (!may_rename)
        naming_name_module(profile, id, symbolizer);
}

size_t naming_name_profile(struct profile *profile, const struct naming_options *options)
{
    size_t named_before = profile->named_locations.count;
    for (module_id id = 1; id < profile->modules.count; id++)
        name_from_files(profile, id, options);
    size_t changed = profile->named_locations.count - named_before;
    if (debuginfod_gave_up())
        profile_warn(profile, DEBUGINFOD_TIMEOUT_WARNING);
    else if (changed)
        forget_warnings(profile, DEBUGINFOD_TIMEOUT_WARNING);
    return changed;
}
