/* From names to functions: the search half of symbolize/symbolizer.h. */
#include "symbolize/symbolizer.h"

#include "base/text.h"
#include "symbolize/symbolizer_state.h"

#include <fnmatch.h>

struct search {
    struct symbolizer *symbolizer;
    const char *pattern;
    struct buffer scratch;
    size_t count;
};

/** Names such as `main.(*T).Run` and `operator[]` must also match as they are typed. */
static bool matches(const char *pattern, const char *name)
{
    return text_equal(pattern, name) || fnmatch(pattern, name, FNM_NOESCAPE) == 0;
}

/** Where the bracket that closes at `end` opens; `end` if it never does. */
static size_t opening_bracket(const char *name, size_t end, char open)
{
    int depth = 0;
    for (size_t at = end + 1; at-- > 0;) {
        depth += (name[at] == name[end]) - (name[at] == open);
        if (depth == 0)
            return at;
    }
    return end;
}

/** Tries "int ns::f<int>(int) const" as "ns::f<int>" and as "ns::f". */
static bool matches_without_signature(struct search *search, const char *name)
{
    const char *last_bracket = strrchr(name, ')');
    size_t end = last_bracket ? opening_bracket(name, (size_t)(last_bracket - name), '(') : 0;
    if (end == 0)
        return false;
    size_t bare_end = name[end - 1] == '>' ? opening_bracket(name, end - 1, '<') : end;
    // Only a template's name starts with its return type.
    const char *space = bare_end < end ? memrchr(name, ' ', bare_end) : NULL;
    size_t start = space ? (size_t)(space - name) + 1 : 0;

    struct buffer *text = &search->scratch;
    text->size = 0;
    buffer_append(text, name + start, end - start);
    if (matches(search->pattern, buffer_text(text)))
        return true;
    text->size = bare_end - start;
    return matches(search->pattern, buffer_text(text));
}

static bool symbol_matches(struct search *search, struct demangled names)
{
    return matches(search->pattern, names.symbol) || matches(search->pattern, names.linkage_name) ||
           (symbol_is_mangled(names.symbol) && (matches(search->pattern, names.name) ||
                                                matches_without_signature(search, names.name)));
}

static void search_go_table(struct search *search, const struct go_table *table,
                            function_visitor *visit, void *context)
{
    for (size_t index = 0; index < table->function_count; index++) {
        struct go_function function = go_table_function(table, index);
        if (!matches(search->pattern, function.name))
            continue;
        search->count++;
        visit(context, &(struct function_match){
                           function.name, function.name, {function.start}, function.size});
    }
}

static bool is_go_code(const struct module_symbols *symbols, uint64_t address)
{
    CLEANUP(vec_deinit) raw_frame_vec frames = {0};
    struct go_function function;
    return symbols->has_go_table && go_table_lookup(&symbols->go, address, &frames, &function);
}

size_t symbolizer_find_functions(struct symbolizer *symbolizer, const char *pattern,
                                 function_visitor *visit, void *context)
{
    const struct module_symbols *symbols = symbolizer_symbols(symbolizer);
    struct search search = {symbolizer, pattern};
    if (symbols->has_go_table)
        search_go_table(&search, &symbols->go, visit, context);
    const struct symbol *last_match = NULL;
    VEC_EACH (symbol, &symbols->functions.symbols) {
        if (!symbol->size || (last_match && last_match->start == symbol->start))
            continue;
        struct demangled names = demangler_get(&symbolizer->symbols.demangler, symbol->name);
        if (!symbol_matches(&search, names) || is_go_code(symbols, symbol->start))
            continue;
        last_match = symbol;
        search.count++;
        visit(context, &(struct function_match){
                           .name = names.name,
                           .symbol = symbol->name,
                           .start = {symbol->start},
                           .size = symbol->size,
                           .is_fragment = clone_is_fragment(names.clone_suffix),
                           .is_indirect = symbol->flags & SYMBOL_INDIRECT,
                       });
    }
    buffer_deinit(&search.scratch);
    return search.count;
}

static void count_if_matching(void *context, const char *name)
{
    struct search *search = context;
    search->count +=
        symbol_matches(search, demangler_get(&search->symbolizer->symbols.demangler, name));
}

size_t symbolizer_count_inlined(struct symbolizer *symbolizer, const char *pattern)
{
    struct line_index *lines = symbolizer_symbols(symbolizer)->lines;
    struct search search = {symbolizer, pattern};
    if (lines)
        line_index_each_inlined(lines, count_if_matching, &search);
    buffer_deinit(&search.scratch);
    return search.count;
}
