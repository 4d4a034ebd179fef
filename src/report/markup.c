#include "report/markup.h"

#include "base/memory.h"
#include "base/text.h"

void markup_write(const char *text, FILE *out)
{
    CLEANUP(free_p) char *printable = text_printable(text);
    for (const char *at = printable; *at; at++) {
        if (*at == '&') {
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
