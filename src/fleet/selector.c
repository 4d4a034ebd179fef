#include "fleet/selector.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>

#include "base/text.h"

enum {
    MATCH_STEP_LIMIT = 100000,
    MATCH_HEAP_LIMIT_KIB = 4096,
};

struct matcher {
    struct label label;
    bool negated;
    pcre2_code *pattern; // NULL to compare as text
};

struct selector {
    VEC(struct matcher) matchers;
    struct arena text;
    pcre2_match_data *match_data;
    pcre2_match_context *match_limits;
};

struct parser {
    const char *start;
    const char *at;
    struct selector *selector;
};

static void skip_spaces(struct parser *in)
{
    while (isspace((unsigned char)*in->at))
        in->at++;
}

static bool accept_token(struct parser *in, const char *token)
{
    skip_spaces(in);
    if (!text_starts_with(in->at, token))
        return false;
    in->at += strlen(token);
    return true;
}

static struct error *expected(const struct parser *in, const char *what)
{
    return error_hint(error_new(ERROR_USAGE, "bad selector: expected %s at character %td", what,
                                in->at - in->start + 1),
                      "write it like {service=\"shop\", host=~\"web.*\"}, with = != =~ or !~");
}

static const char *take_text(struct parser *in, size_t length)
{
    in->at += length;
    return arena_copy_text(&in->selector->text, in->at - length, length);
}

/** A backslash escapes the quote and itself. Any other stays, so that "\d" means what it says. */
static struct error *parse_quoted(struct parser *in, const char **value)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    char quote = *in->at++;
    for (; *in->at != quote; in->at++) {
        if (!*in->at)
            return expected(in, "a closing quote");
        if (*in->at == '\\' && (in->at[1] == quote || in->at[1] == '\\'))
            in->at++;
        buffer_append_char(&text, *in->at);
    }
    in->at++;
    *value = arena_copy_text(&in->selector->text, buffer_text(&text), text.size);
    return NULL;
}

static struct error *parse_value(struct parser *in, const char **value)
{
    skip_spaces(in);
    if (*in->at == '"' || *in->at == '\'')
        return parse_quoted(in, value);
    size_t length = strcspn(in->at, ",{}=\"' \t\r\n");
    if (!length)
        return expected(in, "a value");
    *value = take_text(in, length);
    return NULL;
}

static struct error *compile_pattern(struct matcher *matcher)
{
    int code = 0;
    PCRE2_SIZE offset = 0;
    uint32_t flags = PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_DOTALL | PCRE2_UTF |
                     PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C;
    matcher->pattern = pcre2_compile((PCRE2_SPTR)matcher->label.value, PCRE2_ZERO_TERMINATED, flags,
                                     &code, &offset, NULL);
    if (matcher->pattern)
        return NULL;
    PCRE2_UCHAR reason[128];
    pcre2_get_error_message(code, reason, sizeof(reason));
    return error_new(ERROR_USAGE, "bad selector: the pattern for '%s': %s", matcher->label.key,
                     (const char *)reason);
}

static struct error *parse_matcher(struct parser *in)
{
    if (in->selector->matchers.count == MAX_MATCHERS)
        return error_new(ERROR_LIMIT, "a selector has more than %d conditions", MAX_MATCHERS);
    skip_spaces(in);
    size_t length = label_key_length(in->at);
    if (!length)
        return expected(in, "a label");
    struct matcher matcher = {.label.key = take_text(in, length)};
    skip_spaces(in);
    matcher.negated = *in->at == '!';
    bool is_pattern = accept_token(in, "=~") || accept_token(in, "!~");
    if (!is_pattern && !accept_token(in, "!=") && !accept_token(in, "="))
        return expected(in, "an operator");
    TRY(parse_value(in, &matcher.label.value));
    if (is_pattern)
        TRY(compile_pattern(&matcher));
    VEC_PUSH(&in->selector->matchers, matcher);
    return NULL;
}

static void parse_service_name(struct parser *in)
{
    skip_spaces(in);
    size_t length = strcspn(in->at, "{}=!~,\"' \t\r\n");
    char next = in->at[length + strspn(in->at + length, " \t\r\n")];
    if (length && (next == '{' || !next))
        VEC_PUSH(&in->selector->matchers,
                 (struct matcher){.label = {LABEL_SERVICE, take_text(in, length)}});
}

static struct error *parse_matchers(struct parser *in)
{
    bool braced = accept_token(in, "{");
    do {
        skip_spaces(in);
        if (!*in->at || *in->at == '}')
            break;
        TRY(parse_matcher(in));
    } while (accept_token(in, ","));
    if (braced && !accept_token(in, "}"))
        return expected(in, "',' or '}'");
    skip_spaces(in);
    return *in->at ? expected(in, "the end") : NULL;
}

struct error *selector_parse(const char *text, struct selector **out)
{
    if (strlen(text) > MAX_SELECTOR_LENGTH)
        return error_new(ERROR_LIMIT, "a selector is longer than %d bytes", MAX_SELECTOR_LENGTH);
    CLEANUP(selector_destroy_p) struct selector *selector = xcalloc(1, sizeof(*selector));
    selector->match_data = must_allocate(pcre2_match_data_create(1, NULL));
    selector->match_limits = must_allocate(pcre2_match_context_create(NULL));
    pcre2_set_match_limit(selector->match_limits, MATCH_STEP_LIMIT);
    pcre2_set_heap_limit(selector->match_limits, MATCH_HEAP_LIMIT_KIB);

    struct parser in = {.start = text, .at = text, .selector = selector};
    parse_service_name(&in);
    TRY(parse_matchers(&in));
    *out = TAKE(selector);
    return NULL;
}

void selector_destroy(struct selector *selector)
{
    if (!selector)
        return;
    VEC_EACH (matcher, &selector->matchers)
        pcre2_code_free(matcher->pattern);
    pcre2_match_data_free(selector->match_data);
    pcre2_match_context_free(selector->match_limits);
    vec_deinit(&selector->matchers);
    arena_deinit(&selector->text);
    free(selector);
}

static struct error *compare(struct selector *selector, const struct matcher *matcher,
                             const char *value, bool *same)
{
    if (!matcher->pattern) {
        *same = text_equal(value, matcher->label.value);
        return NULL;
    }
    int result = pcre2_match(matcher->pattern, (PCRE2_SPTR)value, PCRE2_ZERO_TERMINATED, 0, 0,
                             selector->match_data, selector->match_limits);
    if (result < 0 && result != PCRE2_ERROR_NOMATCH)
        return error_new(ERROR_LIMIT,
                         "the pattern for '%s' takes too long to match: the limit is %s steps",
                         matcher->label.key, format_count(MATCH_STEP_LIMIT).text);
    *same = result >= 0;
    return NULL;
}

struct error *selector_matches(struct selector *selector, const label_vec *labels, bool *matches)
{
    *matches = false;
    VEC_EACH (matcher, &selector->matchers) {
        bool same = false;
        TRY(compare(selector, matcher, labels_get(labels, matcher->label.key), &same));
        if (same == matcher->negated)
            return NULL;
    }
    *matches = true;
    return NULL;
}

void selector_terms(const struct selector *selector, u64_vec *terms)
{
    VEC_EACH (matcher, &selector->matchers)
        if (!matcher->pattern && !matcher->negated && *matcher->label.value)
            VEC_PUSH(terms, label_term(matcher->label.key, matcher->label.value));
}

struct error *selector_labels(const struct selector *selector, label_vec *labels)
{
    VEC_EACH (matcher, &selector->matchers) {
        if (matcher->pattern || matcher->negated)
            return error_new(ERROR_USAGE, "label '%s' must be given with '='", matcher->label.key);
        labels_set(labels, matcher->label.key, matcher->label.value);
    }
    return NULL;
}
