#include "symbolize/demangle.h"

#include "base/text.h"

// demangle.h includes all of libiberty.h, whose allocators have the same names as ours.
#define LIBIBERTY_H
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

#define PLT_SUFFIX "@plt"
#define DIGITS "0123456789"

// libiberty keeps about 100 bytes of stack per byte of input. Its own limit of 1 KiB is too low for
// real templates.
#define MAX_MANGLED_LENGTH (8 * KIB)
// Back references let a short symbol expand without end.
#define MAX_DEMANGLED_LENGTH (64 * KIB)

/** What GCC and Clang append, each perhaps with a number, to a copy or a piece of a function. */
static const char *const clone_markers[] = {
    ".cold", ".part",   ".isra",       ".constprop",   ".lto_priv", ".clone",
    ".llvm", ".__uniq", ".localalias", ".specialized", ".__part",   ".argelim",
};

struct output {
    struct buffer *text;
    jmp_buf too_long;
};

bool symbol_is_mangled(const char *symbol)
{
    return text_starts_with(symbol, "_Z") || text_starts_with(symbol, "_R");
}

bool clone_is_fragment(const char *clone_suffix)
{
    return strstr(clone_suffix, ".cold") || strstr(clone_suffix, "part.");
}

/** The length of the marker and its number that `text` starts with, or 0. */
static size_t marker_length(const char *text)
{
    for (size_t index = 0; index < ARRAY_SIZE(clone_markers); index++) {
        if (!text_starts_with(text, clone_markers[index]))
            continue;
        size_t length = strlen(clone_markers[index]);
        size_t digits = text[length] == '.' ? strspn(text + length + 1, DIGITS) : 0;
        return digits ? length + 1 + digits : length;
    }
    return 0;
}

static const char *find_clone_suffix(const char *symbol)
{
    for (const char *dot = strchr(symbol, '.'); dot;) {
        const char *end = dot;
        for (size_t length; (length = marker_length(end));)
            end += length;
        if (!*end && dot != symbol)
            return dot;
        dot = *end ? strchr(MAX(end, dot + 1), '.') : NULL;
    }
    return "";
}

static void append_output(const char *text, size_t length, void *context)
{
    struct output *output = context;
    if (output->text->size + length > MAX_DEMANGLED_LENGTH)
        longjmp(output->too_long, 1);
    buffer_append(output->text, text, length);
}

static bool demangle_into(const char *symbol, struct buffer *text)
{
    if (!symbol_is_mangled(symbol) || strlen(symbol) > MAX_MANGLED_LENGTH)
        return false;
    struct output output = {.text = text};
    if (setjmp(output.too_long))
        return false;
    // Rust first: its older mangling is also valid C++.
    text->size = 0;
    if (rust_demangle_callback(symbol, DMGL_PARAMS, append_output, &output))
        return true;
    text->size = 0;
    return cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
                                      append_output, &output);
}

static struct demangled take_apart(struct demangler *demangler, const char *symbol)
{
    struct arena *arena = &demangler->arena;
    const char *version = *symbol ? strchr(symbol + 1, '@') : NULL;
    const char *bare =
        version ? arena_copy_text(arena, symbol, (size_t)(version - symbol)) : symbol;
    const char *suffix = find_clone_suffix(bare);
    if (*suffix)
        bare = arena_copy_text(arena, bare, (size_t)(suffix - bare));

    bool is_stub = version && text_equal(version, PLT_SUFFIX);
    struct demangled result = {.symbol = symbol, .clone_suffix = suffix};
    result.name = result.linkage_name = is_stub ? symbol : bare;
    struct buffer *text = &demangler->scratch;
    if (demangle_into(bare, text) && text->size) {
        buffer_append_text(text, is_stub ? PLT_SUFFIX : "");
        result.name = arena_copy_text(arena, text->data, text->size);
    }
    return result;
}

struct demangled demangler_get(struct demangler *demangler, const char *symbol)
{
    uint64_t hash = hash_bytes(symbol, strlen(symbol));
    struct hash_probe probe = hash_index_probe(&demangler->index, hash);
    for (uint32_t at; hash_probe_next(&probe, &at);) {
        if (text_equal(demangler->known.items[at].symbol, symbol))
            return demangler->known.items[at];
    }
    hash_index_add(&demangler->index, hash, (uint32_t)demangler->known.count);
    VEC_PUSH(&demangler->known, take_apart(demangler, symbol));
    return VEC_LAST(&demangler->known);
}

void demangler_deinit(struct demangler *demangler)
{
    vec_deinit(&demangler->known);
    hash_index_deinit(&demangler->index);
    arena_deinit(&demangler->arena);
    buffer_deinit(&demangler->scratch);
}

char *demangle(const char *symbol)
{
    if (!symbol_is_mangled(symbol))
        return NULL;
    CLEANUP(demangler_deinit) struct demangler demangler = {0};
    struct demangled result = take_apart(&demangler, symbol);
    return result.name == result.linkage_name ? NULL : xstrdup(result.name);
}
