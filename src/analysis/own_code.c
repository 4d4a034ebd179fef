#include "analysis/own_code.h"

#include "base/text.h"
#include "profile/facts.h"

static const char *const system_folders[] = {
    "/lib/",       "/lib32/",     "/lib64/",       "/usr/lib/",           "/usr/lib32/",
    "/usr/lib64/", "/usr/share/", "/usr/include/", "/usr/local/include/", "/usr/src/rustc",
    "library/",    NULL,
};

// Parts of paths that give away the sources of standard libraries and of fetched dependencies.
static const char *const library_source_marks[] = {
    "/include/c++/", "/lib/gcc/",         "/lib/clang/", "/libstdc++-v3/",   "/libgcc/",
    "/sysdeps/",     "/sysroot/",         "/rustc/",     "/rust/deps/",      "/rustlib/",
    "/pkg/mod/",     "/.cargo/git/",      "/.conan",     "/cargo/registry/", "/.cargo/registry/",
    "/nix/store/",   "/vcpkg_installed/", NULL,
};

static const char *const runtime_modules[] = {
    "libc.so",  "libc-2.", "libm.so",    "libstdc++.so", "libc++.so", "libgcc_s.so",
    "ld-linux", "ld-musl", "libpthread", "libsonde.so",  NULL,
};

// For code that has no lines.
static const char *const library_name_starts[] = {
    "__",      "_start",   "std::",    "core::", "alloc::", "<std::",
    "<core::", "<alloc::", "runtime.", "[",      NULL,
};

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++) {
        if (text_starts_with(text, *prefixes))
            return true;
    }
    return false;
}

static bool contains_any(const char *text, const char *const *parts)
{
    for (; *parts; parts++) {
        if (strstr(text, *parts))
            return true;
    }
    return false;
}

bool own_code_installed(const char *path)
{
    static const char *const program_folders[] = {"/bin/",      "/sbin/",        "/usr/bin/",
                                                  "/usr/sbin/", "/usr/libexec/", NULL};
    return starts_with_any(path, system_folders) || starts_with_any(path, program_folders);
}

bool own_code_module(const struct profile *profile, module_id module)
{
    const struct module *entry = &profile->modules.items[module];
    const char *path = profile_text(profile, entry->path);
    const char *executable = profile_fact(profile, FACT_EXECUTABLE);
    if (entry->kind == MODULE_KERNEL || entry->kind == MODULE_VDSO)
        return false;
    if (executable && text_equal(path, executable))
        return true;
    return !starts_with_any(path, system_folders) &&
           !starts_with_any(path_basename(path), runtime_modules);
}

// Go's standard library is linked in from wherever Go was installed. The caller frees the path.
static char *find_go_root(const struct profile *profile)
{
    VEC_EACH (frame, &profile->frames) {
        const char *file = profile_text(profile, frame->file);
        const char *package = strstr(file, "/src/runtime/");
        if (package &&
            text_starts_with(profile_function_name(profile, frame->function), "runtime."))
            return xstrndup(file, (size_t)(package - file) + strlen("/src/"));
    }
    return NULL;
}

static bool is_own_file(const char *path, const char *go_root)
{
    return !starts_with_any(path, system_folders) && !contains_any(path, library_source_marks) &&
           !(go_root && text_starts_with(path, go_root));
}

static bool is_own_function_name(const char *name)
{
    // Templates come with a return type: "void std::sort<...>(...)".
    const char *scope = strstr(name, " std::");
    bool returns_from_std = scope && scope < name + strcspn(name, "<(");
    return !returns_from_std && !starts_with_any(name, library_name_starts) &&
           !text_ends_with(name, "@plt");
}

struct module_traits {
    bool own;
    bool has_own_lines;
};

bool *own_code_frames(const struct profile *profile)
{
    bool *own = xcalloc(profile->frames.count, sizeof *own);
    CLEANUP(free_p) char *go_root = find_go_root(profile);
    CLEANUP(free_p)
    struct module_traits *modules = xcalloc(profile->modules.count, sizeof *modules);
    for (module_id module = 0; module < profile->modules.count; module++)
        modules[module].own = own_code_module(profile, module);

    for (frame_id id = 1; id < profile->frames.count; id++) {
        const struct frame *frame = &profile->frames.items[id];
        struct module_traits *module = &modules[profile_frame_function(profile, id)->module];
        own[id] = module->own && frame->file && frame->line &&
                  is_own_file(profile_text(profile, frame->file), go_root) &&
                  !text_starts_with(profile_function_name(profile, frame->function), "runtime.");
        module->has_own_lines |= own[id];
    }
    // Beside code that has lines, code that has none was linked in from elsewhere.
    for (frame_id id = 1; id < profile->frames.count; id++) {
        const struct frame *frame = &profile->frames.items[id];
        const struct module_traits *module = &modules[profile_frame_function(profile, id)->module];
        if (module->own && !module->has_own_lines && !frame->line)
            own[id] = is_own_function_name(profile_function_name(profile, frame->function));
    }
    return own;
}
