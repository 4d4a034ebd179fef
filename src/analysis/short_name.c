#include "analysis/short_name.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#define ANONYMOUS_NAMESPACE "(anonymous namespace)"
#define ABI_TAG "[abi:"

struct shortener {
    const char *name;
    const char *at;
    enum name_detail detail;
    char *start; /* of the output */
    char *out;
    char *after_return_type; /* in the output: past the last space outside all brackets */
    int kept_depth;          /* brackets that were copied and are still open */
    int template_depth;      /* those of them that hold template arguments */
    bool in_operator;        /* "operator unsigned long" has spaces, but no return type */
};

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_identifier(char c)
{
    return isalnum((unsigned char)c) || c == '_' || (unsigned char)c > 0x7f;
}

size_t operator_name_length(const char *name, const char *at)
{
    /* Longest first. */
    static const char *const symbols[] = {
        "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "()", "[]", "<", ">"};
    const size_t keyword = strlen("operator");
    if (*at != 'o' || !starts_with(at, "operator") || is_identifier(at[keyword]) ||
        (at > name && is_identifier(at[-1])))
        return 0;
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        if (starts_with(at + keyword, symbols[i]))
            return keyword + strlen(symbols[i]);
    }
    return keyword + strspn(at + keyword, "+-*/%^&|~!=,");
}

/* Past the bracket that closes the one at `at`, or NULL. */
static const char *group_end(const char *name, const char *at)
{
    int round = 0, angle = 0;
    do {
        size_t operator_length = operator_name_length(name, at);
        if (operator_length > 0) {
            at += operator_length;
            continue;
        }
        /* Inside other brackets, < and > may be comparisons; in Rust, -> is an arrow. */
        if (strchr("([{", *at))
            round++;
        else if (strchr(")]}", *at))
            round--;
        else if (round == 0 && *at == '<')
            angle++;
        else if (round == 0 && *at == '>' && at[-1] != '-')
            angle--;
        at++;
    } while (*at && (round > 0 || angle > 0));
    return round == 0 && angle == 0 ? at : NULL;
}

static void copy(struct shortener *s, size_t length)
{
    memcpy(s->out, s->at, length);
    s->out += length;
    s->at += length;
}

static char previous(const struct shortener *s)
{
    return s->at > s->name ? s->at[-1] : '\0';
}

static bool skip_group(struct shortener *s)
{
    s->at = group_end(s->name, s->at);
    return s->at != NULL;
}

static void skip_qualifiers(struct shortener *s)
{
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &", " noexcept"};
    for (size_t i = 0; i < sizeof qualifiers / sizeof *qualifiers; i++) {
        if (starts_with(s->at, qualifiers[i]))
            s->at += strlen(qualifiers[i]);
    }
}

/* Rust opens paths with brackets too: <T as Trait>::method and slice::<impl [T]>::sort. */
static bool opens_template_arguments(const struct shortener *s)
{
    char before = previous(s);
    if (before == ':')
        return !starts_with(s->at, "<impl ");
    return is_identifier(before) || before == ']' || (s->in_operator && s->kept_depth == 0);
}

static bool take_angle_bracket(struct shortener *s)
{
    bool is_template = opens_template_arguments(s);
    bool wanted = s->template_depth == 0 && (s->detail & NAME_TEMPLATE_ARGUMENTS);
    if (is_template && !wanted) {
        if (!skip_group(s))
            return false;
        *s->out++ = '<';
        *s->out++ = '>';
        return true;
    }
    s->template_depth += is_template;
    s->kept_depth++;
    copy(s, 1);
    return true;
}

/* Go's main.(*T).run and Python's "run (main.py:3)" have brackets that hold no parameters. */
static bool opens_parameters(const struct shortener *s)
{
    char before = previous(s);
    return s->kept_depth == 0 && before != '\0' && before != ' ' && before != '.' && before != ':';
}

static void drop_return_type(struct shortener *s)
{
    /* Only the names of function templates come with one. */
    if (previous(s) != '>' || !s->after_return_type)
        return;
    size_t length = (size_t)(s->out - s->after_return_type);
    memmove(s->start, s->after_return_type, length);
    s->out = s->start + length;
}

static bool take_parameters(struct shortener *s)
{
    drop_return_type(s);
    s->after_return_type = NULL;
    s->in_operator = false;
    if (s->detail & NAME_PARAMETERS) {
        s->kept_depth++;
        copy(s, 1);
        return true;
    }
    if (!skip_group(s))
        return false;
    skip_qualifiers(s);
    return true;
}

static bool take_lambda(struct shortener *s)
{
    s->kept_depth++;
    copy(s, strlen("{lambda"));
    return skip_group(s);
}

static bool take_character(struct shortener *s)
{
    char c = *s->at;
    bool closes_angle = c == '>' && previous(s) != '-';
    if (strchr("([{", c))
        s->kept_depth++;
    else if (strchr(")]}", c) || closes_angle)
        s->kept_depth--;
    if (closes_angle && s->template_depth > 0)
        s->template_depth--;
    copy(s, 1);
    if (c == ' ' && s->kept_depth == 0 && !s->in_operator)
        s->after_return_type = s->out;
    return s->kept_depth >= 0;
}

/* Returns false for a name whose brackets do not match. */
static bool take_token(struct shortener *s)
{
    size_t operator_length = operator_name_length(s->name, s->at);
    if (operator_length > 0) {
        s->in_operator |= s->kept_depth == 0;
        copy(s, operator_length);
        return true;
    }
    if (starts_with(s->at, ANONYMOUS_NAMESPACE)) {
        copy(s, strlen(ANONYMOUS_NAMESPACE));
        return true;
    }
    if (starts_with(s->at, ABI_TAG))
        return skip_group(s);
    if (starts_with(s->at, "{lambda("))
        return take_lambda(s);
    if (*s->at == '<')
        return take_angle_bracket(s);
    if (*s->at == '(' && opens_parameters(s))
        return take_parameters(s);
    return take_character(s);
}

void short_name(const char *name, enum name_detail detail, char *out)
{
    struct shortener s = {.name = name, .at = name, .detail = detail, .start = out, .out = out};
    bool shortened = strpbrk(name, "<([") != NULL;
    while (shortened && *s.at)
        shortened = take_token(&s);
    if (shortened && s.kept_depth == 0 && s.out > out)
        *s.out = '\0';
    else
        memcpy(out, name, strlen(name) + 1);
}
