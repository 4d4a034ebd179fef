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

#define COROUTINE_FRAME_SUFFIX ".Frame"

// What GCC and Clang append, each perhaps with a number, to a copy of a function and to a piece of
// one. Coroutines are cut into pieces too.
static const char *const copy_markers[] = {
    ".isra",   ".constprop",  ".lto_priv",    ".clone",   ".llvm",
    ".__uniq", ".localalias", ".specialized", ".argelim", NULL,
};
static const char *const piece_markers[] = {
    ".cold", ".part", ".__part", ".resume", ".actor", ".destroy", ".cleanup", NULL,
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
    for (const char *const *marker = piece_markers; *marker; marker++) {
        if (strstr(clone_suffix, *marker))
            return true;
    }
    return false;
}

static size_t length_among(const char *text, const char *const *markers)
{
    for (; *markers; markers++) {
        if (!text_starts_with(text, *markers))
            continue;
        size_t length = strlen(*markers);
        size_t digits = text[length] == '.' ? strspn(text + length + 1, DIGITS) : 0;
        return digits ? length + 1 + digits : length;
    }
    return 0;
}

/** The length of the marker and its number that `text` starts with, or 0. */
static size_t marker_length(const char *text)
{
    return length_among(text, piece_markers) ?: length_among(text, copy_markers);
}

/**
 * GCC's pieces of a coroutine take a pointer to its frame, whose type is called SYMBOL.Frame.
 * Returns that symbol, or else `piece`.
 */
static const char *coroutine_of(struct arena *arena, const char *piece)
{
    if (!text_ends_with(piece, COROUTINE_FRAME_SUFFIX) || strlen(piece) > MAX_MANGLED_LENGTH)
        return piece;
    for (const char *at = piece; *(at += strcspn(at, DIGITS)); at++) {
        char *name;
        size_t length = strtoul(at, &name, 10);
        if (length > strlen(COROUTINE_FRAME_SUFFIX) && strlen(name) == length)
            return arena_copy_text(arena, name, length - strlen(COROUTINE_FRAME_SUFFIX));
    }
    return piece;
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

static struct known_name take_apart(struct demangler *demangler, const char *symbol)
{
    struct arena *arena = &demangler->arena;
    const char *version = *symbol ? strchr(symbol + 1, '@') : NULL;
    const char *bare =
        version ? arena_copy_text(arena, symbol, (size_t)(version - symbol)) : symbol;
    const char *suffix = find_clone_suffix(bare);
    if (*suffix) {
        bare = coroutine_of(arena, arena_copy_text(arena, bare, (size_t)(suffix - bare)));
        suffix = arena_copy_text(arena, suffix, strlen(suffix));
    }

    bool is_stub = version && text_equal(version, PLT_SUFFIX);
    struct known_name result = {
        .linkage_name = !is_stub && (version || *suffix) ? bare : NULL,
        .clone_suffix = suffix,
    };
    struct buffer *text = &demangler->scratch;
    result.is_worth_keeping = demangle_into(bare, text) && text->size;
    if (!result.is_worth_keeping) {
        text->size = 0;
        buffer_append_text(text, bare);
    }
    buffer_append_text(text, is_stub ? PLT_SUFFIX : "");
    result.name = arena_copy_text(arena, buffer_text(text), text->size);
    return result;
}

uint64_t demangler_key(const char *symbol)
{
    if (!symbol_is_mangled(symbol) && !strpbrk(symbol, ".@"))
        return 0;
    return hash_bytes(symbol, strlen(symbol)) | (uint64_t)1 << 63;
}

void demangler_learn(struct demangler *demangler, struct known_name known)
{
    hash_index_add(&demangler->index, known.key, (uint32_t)demangler->known.count);
    VEC_PUSH(&demangler->known, known);
}

static const struct known_name *find_known(struct demangler *demangler, const char *symbol,
                                           uint64_t key)
{
    struct hash_probe probe = hash_index_probe(&demangler->index, key);
    for (uint32_t at; hash_probe_next(&probe, &at);) {
        if (demangler->known.items[at].key == key)
            return &demangler->known.items[at];
    }
    struct known_name known = take_apart(demangler, symbol);
    known.key = key;
    demangler_learn(demangler, known);
    return &VEC_LAST(&demangler->known);
}

struct demangled demangler_get_by_key(struct demangler *demangler, const char *symbol, uint64_t key)
{
    if (!key)
        return (struct demangled){symbol, symbol, symbol, ""};
    const struct known_name *known = find_known(demangler, symbol, key);
    return (struct demangled){symbol, known->name,
                              known->linkage_name ? known->linkage_name : symbol,
                              known->clone_suffix};
}

struct demangled demangler_get(struct demangler *demangler, const char *symbol)
{
    return demangler_get_by_key(demangler, symbol, demangler_key(symbol));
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
    struct known_name result = take_apart(&demangler, symbol);
    return result.is_worth_keeping ? xstrdup(result.name) : NULL;
}
