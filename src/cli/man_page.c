#include "base/text.h"
#include "cli/help.h"
#include "cli/manual.h"

/** Writes lines of text that roff takes literally. An empty line becomes `paragraph_break`. */
static void print_text(const char *text, const char *paragraph_break, FILE *out)
{
    for (bool line_start = true; *text; line_start = *text++ == '\n') {
        if (line_start)
            fputs(*text == '\n' ? paragraph_break : "\\&", out);
        if (*text == '-')
            fputs("\\-", out);
        else if (*text == '\\')
            fputs("\\e", out);
        else if (*text == '\'')
            fputs("\\(aq", out);
        else if (*text == '`')
            fputs("\\(ga", out);
        else if (*text != '\n' || text[1])
            fputc(*text, out);
    }
    fputc('\n', out);
}

static void print_entry(const char *term, const char *meaning, FILE *out)
{
    fputs(".TP\n.B\n", out);
    print_text(term, "", out);
    print_text(meaning, ".IP", out);
}

static void print_overview(FILE *out)
{
    fputs(".TH SONDE 1 \"\" \"Sonde " SONDE_VERSION "\"\n.SH NAME\nsonde \\- " SONDE_TAGLINE "\n"
          ".SH SYNOPSIS\n.B sonde\n.I COMMAND\n.RI [ OPTIONS ]\n.SH DESCRIPTION\n"
          "Sonde says where a program's time and memory go, how sure that is, and what fixing it\n"
          "would gain. It works on the binary as it is.\n.SH COMMANDS\n",
          out);
    EACH_LISTED_COMMAND (command) {
        CLEANUP(free_p) char *page = xasprintf("sonde-%s(1)", command->name);
        print_entry(page, command->summary, out);
    }
    fputs(".SH EXIT STATUS\n", out);
    print_entry("0", "Success.", out);
    print_entry("1", "`sonde diff --fail-over` found a regression.", out);
    print_entry("2", "An error.", out);
    print_entry("125",
                "Sonde failed while wrapping a command. Otherwise the status is the "
                "command's own, as in a shell.",
                out);
}

void man_page_print(const struct command *command, FILE *out)
{
    if (!command) {
        print_overview(out);
        return;
    }
    fprintf(out, ".TH SONDE\\-%s 1 \"\" \"Sonde " SONDE_VERSION "\"\n.SH NAME\nsonde\\-%s \\- %s\n",
            command->name, command->name, command->summary);
    fprintf(out, ".SH SYNOPSIS\n.B sonde %s\n", command->name);
    print_text(command->usage, "", out);
    fputs(".SH DESCRIPTION\n", out);
    print_text(command->description ?: command->summary, ".PP", out);
    for (size_t i = 0; i < MAX_OPTION_GROUPS && command->groups[i].options; i++) {
        fprintf(out, "%s.SS %s\n", i ? "" : ".SH OPTIONS\n", command->groups[i].title ?: "Options");
        for (const struct cli_option *option = command->groups[i].options; option->name; option++) {
            CLEANUP(free_p) char *synopsis = help_option_synopsis(option);
            CLEANUP(free_p) char *text = help_option_text(option);
            print_entry(synopsis, text, out);
        }
    }
    if (command->examples) {
        fputs(".SH EXAMPLES\n.nf\n", out);
        print_text(command->examples, "", out);
        fputs(".fi\n", out);
    }
    fputs(".SH SEE ALSO\n.BR sonde (1)\n", out);
}
