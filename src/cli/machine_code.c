#include "cli/machine_code.h"

#include "analysis/short_name.h"
#include "base/text.h"
#include "binary/disassemble.h"
#include "cli/debug_files.h"
#include "profile/facts.h"
#include "record/elf_unwind.h"
#include "symbolize/symbolizer.h"

struct binary {
    struct debug_files debug;
    struct elf_file *elf;
    struct symbolizer *symbolizer;
};

static void binary_deinit(struct binary *binary)
{
    symbolizer_destroy(binary->symbolizer);
    elf_file_destroy(binary->elf);
    debug_files_deinit(&binary->debug);
}

static struct elf_file *open_if_same(const char *path, const char *build_id)
{
    CLEANUP(elf_file_destroy_p) struct elf_file *elf = NULL;
    error_destroy(elf_file_open(path, &elf));
    return elf && text_equal(elf_file_build_id(elf), build_id) ? TAKE(elf) : NULL;
}

static struct error *binary_open(const struct args *args, const struct profile *profile,
                                 module_id id, struct binary *binary)
{
    const struct module *module = &profile->modules.items[id];
    const char *path = profile_text(profile, module->path);
    const char *build_id = profile_text(profile, module->build_id);
    if (!id || module->kind != MODULE_USER)
        return error_new(ERROR_UNSUPPORTED, "its code is in no file that the profile names");
    TRY(debug_files_init(&binary->debug, args));
    struct debug_search search = {binary->debug.options, NO_TARGET_ROOT};
    const char *given = args_text(args, "binary", NULL);
    if (given && (*build_id || text_equal(path_basename(given), path_basename(path))))
        binary->elf = open_if_same(given, build_id);
    if (!binary->elf)
        binary->elf = debug_search_binary(&search, path, build_id);
    if (!binary->elf)
        return error_hint(error_new(ERROR_NOT_FOUND,
                                    "%s is gone, or is no longer the build that "
                                    "was recorded",
                                    path),
                          "name a copy of that build with --binary, or record again");
    binary->symbolizer = symbolizer_create(binary->elf, &search);
    return NULL;
}

struct code_range {
    uint64_t start, end;
};

struct lister {
    struct symbolizer *symbolizer;
    const char *name; // of the function; its code may lie among that of others
    const char *linkage_name;
    struct listing *listing;
};

static const char *keep(struct listing *listing, const char *text)
{
    return arena_copy_text(&listing->arena, text, strlen(text));
}

static const char *keep_short(struct listing *listing, const char *name)
{
    char *shortened = arena_alloc(&listing->arena, strlen(name) + 1);
    short_name(name, NAME_BARE, shortened);
    return shortened;
}

static const char *describe(const struct lister *lister, const struct instruction *instruction)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_printf(&text, *instruction->operands ? "%-7s %s" : "%s%s", instruction->mnemonic,
                  instruction->operands);
    struct symbolized target;
    if (instruction->target.value &&
        symbolizer_lookup(lister->symbolizer, instruction->target, &target) &&
        target.symbol_start.value == instruction->target.value)
        buffer_printf(&text, " <%s%s>",
                      keep_short(lister->listing, target.frames[target.frame_count - 1].name),
                      target.clone_suffix);
    return keep(lister->listing, buffer_text(&text));
}

// Returns false for the code of another function.
static bool place_in_source(const struct lister *lister, struct listed_instruction *listed)
{
    struct listing *listing = lister->listing;
    struct symbolized found;
    if (!symbolizer_lookup(lister->symbolizer, (struct elf_addr){listed->address}, &found))
        return true;
    CLEANUP(free_p)
    char *host = xasprintf("%s%s", keep_short(listing, found.frames[found.frame_count - 1].name),
                           found.clone_suffix);
    listed->host = keep(listing, host);
    for (size_t i = found.frame_count; i-- > 0;) {
        const struct source_frame *frame = &found.frames[i];
        if (!text_equal(frame->name, lister->name) &&
            !text_equal(frame->linkage_name, lister->linkage_name))
            continue;
        listed->file = keep(listing, frame->file);
        listed->line = frame->line;
        listed->inlined = i > 0 ? keep_short(listing, found.frames[i - 1].name) : "";
        return true;
    }
    return name_is_offset(lister->name);
}

static void add_instruction(void *context, const struct instruction *instruction)
{
    const struct lister *lister = context;
    struct listed_instruction listed = {.address = instruction->address.value,
                                        .size = (uint32_t)instruction->size,
                                        .host = lister->name,
                                        .file = "",
                                        .inlined = ""};
    if (!place_in_source(lister, &listed))
        return;
    listed.text = describe(lister, instruction);
    VEC_PUSH(&lister->listing->instructions, listed);
}

static bool find_range(const struct binary *binary, const struct unwind_table *unwind_table,
                       uint64_t address, struct code_range *range)
{
    struct symbolized found;
    if (symbolizer_lookup(binary->symbolizer, (struct elf_addr){address}, &found) &&
        found.symbol_size > 1) {
        *range = (struct code_range){found.symbol_start.value,
                                     found.symbol_start.value + found.symbol_size};
        return true;
    }
    return unwind_table_function(unwind_table, address, &range->start, &range->end);
}

static struct error *list_function(const struct args *args, const struct analysis *analysis,
                                   function_id id, struct listing *listing)
{
    const struct profile *profile = analysis->profile;
    const struct function *function = &profile->functions.items[id];
    CLEANUP(vec_deinit) u64_vec addresses = {0};
    annotate_addresses(analysis, id, &addresses);
    if (addresses.count == 0)
        return error_new(ERROR_NOT_FOUND, "the profile holds none of its addresses");
    VEC_SORT(&addresses, compare_u64);

    CLEANUP(binary_deinit) struct binary binary = {0};
    TRY(binary_open(args, profile, function->module, &binary));
    CLEANUP(free_p)
    struct unwind_table *unwind_table =
        elf_unwind_table_create(binary.elf, symbolizer_debug_file(binary.symbolizer));
    struct lister lister = {binary.symbolizer, profile_text(profile, function->name),
                            profile_text(profile, function->linkage_name ?: function->name),
                            listing};
    uint64_t done = 0;
    VEC_EACH (address, &addresses) {
        struct code_range range;
        if (*address < done || !find_range(&binary, unwind_table, *address, &range))
            continue;
        range.start = MAX(range.start, done);
        TRY(disassemble(binary.elf, (struct elf_addr){range.start}, range.end - range.start,
                        add_instruction, &lister));
        done = range.end;
    }
    if (listing->instructions.count == 0)
        return error_new(ERROR_NOT_FOUND, "%s does not say where it begins and ends",
                         elf_file_path(binary.elf));
    annotate_instructions(analysis, function->module, listing);
    return NULL;
}

struct error *machine_code_list(const struct args *args, const struct analysis *analysis,
                                function_id function, struct listing *listing)
{
    return error_wrap(list_function(args, analysis, function, listing), "cannot disassemble %s",
                      analysis_name(analysis, function));
}

static void rename_outermost(struct profile *profile, location_id location, const char *suffix)
{
    CLEANUP(vec_deinit) u32_vec frames = {0};
    for (uint32_t i = 0; i < profile->locations.items[location].frame_count; i++)
        VEC_PUSH(&frames, profile_location_frames(profile, location)[i]);
    if (frames.count == 0)
        return;
    struct frame frame = profile->frames.items[frames.items[0]];
    struct function function = profile->functions.items[frame.function];
    CLEANUP(free_p) char *name = xasprintf("%s%s", profile_text(profile, function.name), suffix);
    function.name = profile_string(profile, name);
    frame.function = profile_function(profile, function);
    frames.items[0] = profile_frame(profile, frame);
    profile_name_location(profile, location, frames.items, frames.count);
}

void machine_code_split_clones(const struct args *args, struct profile *profile)
{
    for (module_id module = 1; module < profile->modules.count; module++) {
        if (profile->modules.items[module].kind != MODULE_USER)
            continue;
        CLEANUP(binary_deinit) struct binary binary = {0};
        CLEANUP(error_destroy_p) struct error *err = binary_open(args, profile, module, &binary);
        if (err)
            profile_warn(profile, "Clones stay merged where %s. Name a copy with --binary.",
                         err->message);
        for (location_id id = 1; id < profile->locations.count && !err; id++) {
            struct location location = profile->locations.items[id];
            struct symbolized found;
            if (location.module == module && location.address &&
                symbolizer_lookup(binary.symbolizer, (struct elf_addr){location.address}, &found) &&
                *found.clone_suffix)
                rename_outermost(profile, id, found.clone_suffix);
        }
    }
}
