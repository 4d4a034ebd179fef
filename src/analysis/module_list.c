#include "analysis/module_list.h"

#include "analysis/own_code.h"
#include "profile/facts.h"

static int costliest_first(const void *left, const void *right)
{
    const struct module_use *a = left, *b = right;
    if (a->cost.self != b->cost.self)
        return COMPARE(b->cost.self, a->cost.self);
    if (a->cost.total != b->cost.total)
        return COMPARE(b->cost.total, a->cost.total);
    return COMPARE(a->module, b->module);
}

void module_list_build(const struct analysis *analysis, module_use_vec *list)
{
    const struct profile *profile = analysis->profile;
    CLEANUP(free_p) module_id *of_frame = xcalloc(profile->frames.count, sizeof *of_frame);
    for (frame_id frame = 1; frame < profile->frames.count; frame++)
        of_frame[frame] = profile_frame_function(profile, frame)->module;
    CLEANUP(vec_deinit) cost_vec costs = {0};
    call_tree_costs_by_key(&analysis->frames, of_frame, &costs);

    CLEANUP(free_p) uint64_t *unnamed = xcalloc(profile->modules.count, sizeof *unnamed);
    for (function_id function = 1; function < profile->functions.count; function++) {
        if (name_is_offset(profile_function_name(profile, function)))
            unnamed[profile->functions.items[function].module] +=
                analysis->functions.items[function].self;
    }
    for (module_id module = 0; module < costs.count; module++) {
        if (costs.items[module].total)
            VEC_PUSH(list, (struct module_use){module, costs.items[module], unnamed[module]});
    }
    VEC_SORT(list, costliest_first);
}

const char *module_naming_word(const struct module *module)
{
    static const char *const words[NAMING_COUNT] = {
        [NAMING_NONE] = "none",
        [NAMING_EXPORTED] = "exported",
        [NAMING_SYMBOLS] = "functions",
        [NAMING_LINES] = "lines",
    };
    return module->naming < NAMING_COUNT ? words[module->naming] : NULL;
}

const char *module_remedy(const struct profile *profile, const struct module_use *use)
{
    const struct module *module = &profile->modules.items[use->module];
    bool lacks_names =
        use->unnamed || module->naming == NAMING_NONE || module->naming == NAMING_EXPORTED;
    if (module->kind == MODULE_VDSO)
        return NULL;
    const char *at_server = module->kind == MODULE_USER && profile_fact(profile, FACT_SELECTOR)
                                ? "Put its debug file in the server's --debug-dir, and ask again"
                                : NULL;
    if (!lacks_names) {
        bool lacks_lines = module->naming == NAMING_SYMBOLS && module->kind == MODULE_USER &&
                           own_code_module(profile, use->module);
        return lacks_lines ? at_server ?: "Build it with -g" : NULL;
    }
    if (at_server)
        return at_server;
    if (module->kind == MODULE_KERNEL)
        return "Record as root, which may read the kernel's symbols";
    if (module->kind == MODULE_JIT)
        return "Have the runtime write a perf map: node --perf-basic-prof, java "
               "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, python -X perf";
    if (module->naming == NAMING_UNKNOWN)
        return "Name the program with --binary, or its debug files with --debug-dir";
    if (own_code_installed(profile_text(profile, module->path)))
        return "Install its debug package (-dbgsym, -dbg or -debuginfo) or set DEBUGINFOD_URLS, "
               "then run `sonde symbolize`";
    return "Build it with -g and do not strip it, or give its debug file to `sonde symbolize "
           "--debug-dir`";
}
