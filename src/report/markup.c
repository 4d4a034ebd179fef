#include "report/markup.h"

#include "base/memory.h"
#include "base/text.h"

// U+FFFE and U+FFFF are valid UTF-8, but XML forbids them.
static bool is_noncharacter(const char *text)
{
    return text_starts_with(text, "\xef\xbf\xbe") || text_starts_with(text, "\xef\xbf\xbf");
}

void markup_write(const char *text, FILE *out)
{
    CLEANUP(free_p) char *printable = text_printable(text);
    for (const char *at = printable; *at; at++) {
        if (is_noncharacter(at)) {
            fputs("&#xfffd;", out);
            at += 2;
        } else if (*at == '&') {
            fputs("&amp;", out);
        } else if (*at == '<' || *at == '>') {
            fputs(*at == '<' ? "&lt;" : "&gt;", out);
        } else if (*at == '"') {
            fputs("&quot;", out);
        } else {
            fputc(*at, out);
        }
    }
}
