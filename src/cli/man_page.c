#include <ctype.h>

#include "base/text.h"
#include "cli/help.h"
#include "cli/input.h"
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

static void print_environment(FILE *out)
{
    fputs(".SH ENVIRONMENT\n", out);
    print_entry("SONDE_PAGER, PAGER",
                "The command that shows long text on a terminal: the first that is set, or less.",
                out);
    print_entry("NO_COLOR", "Unless empty, turns colour off. --color overrides it.", out);
    print_entry("TERM", "The kind of terminal. With `dumb` there is no colour and no pager.", out);
    print_entry("COLUMNS", "The width to fit text to in a pipe. --width overrides it.", out);
    print_entry("BROWSER",
                "The program that opens the viewer. Without it, xdg-open does, if DISPLAY or "
                "WAYLAND_DISPLAY is set.",
                out);
    print_entry("DEBUGINFOD_URLS", "Servers to ask for debug files, unless --no-download is given.",
                out);
    print_entry("DEBUGINFOD_CACHE_PATH", "Where to keep those files.", out);
    print_entry("DEBUGINFOD_TIMEOUT", "How many seconds the servers may stay silent (10).", out);
    print_entry("XDG_CACHE_HOME, XDG_STATE_HOME",
                "Take the place of ~/.cache and ~/.local/state in the paths below.", out);
    print_entry("SUDO_UID, SUDO_GID",
                "Set by sudo. Sonde reads source files and writes its output as this user.", out);
    print_entry("SONDE_BPF_LOG", "A file in which to save the log of the eBPF verifier.", out);
    print_entry("CPUPROFILE, CPUPROFILE_FREQUENCY, CPUPROFILESIGNAL",
                "Read by libsonde.so, as by gperftools: the file to profile the program into, the "
                "samples per second (100), and the number of a signal that starts and stops it.",
                out);
}

static void print_files(FILE *out)
{
    fputs(".SH FILES\n", out);
    print_entry(DEFAULT_PROFILE_PATH,
                "The profile that is written and read when none is named. Recording keeps the "
                "one before as " DEFAULT_PROFILE_PATH ".old.",
                out);
    print_entry("~/.cache/sonde/", "What was worked out from DWARF. It may be deleted.", out);
    print_entry("/usr/lib/debug/", "Searched for debug files.", out);
    print_entry("/tmp/perf-PID.map", "The names that a JIT compiler gives its code.", out);
    print_entry("/var/lib/sonde/, ~/.local/state/sonde/",
                "Profiles that `sonde agent` has yet to send, for root and for other users.", out);
    print_entry("sonde-data/", "The database of `sonde server`, unless --data names another.", out);
    print_entry("/etc/sonde/agent.env, /etc/sonde/server.env",
                "Options for the systemd units sonde-agent and sonde-server.", out);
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
    print_environment(out);
    print_files(out);
    fputs(".SH SEE ALSO\nThe manual, and the tutorial in it:\n.IP\n.nf\n", out);
    print_text(SONDE_MANUAL_FOLDER "/README.md\n" SONDE_MANUAL_FOLDER "/docs/tutorial.md", "", out);
    fputs(".fi\n", out);
}

void man_page_print(const struct command *command, FILE *out)
{
    if (!command) {
        print_overview(out);
        return;
    }
    fputs(".TH SONDE\\-", out);
    for (const char *letter = command->name; *letter; letter++)
        fputc(toupper((unsigned char)*letter), out);
    fprintf(out, " 1 \"\" \"Sonde " SONDE_VERSION "\"\n.SH NAME\nsonde\\-%s \\- %s\n",
            command->name, command->summary);
    fprintf(out, ".SH SYNOPSIS\n.B sonde %s\n", command->name);
    print_text(command->usage, "", out);
    fputs(".SH DESCRIPTION\n", out);
    print_text(command->description ?: command->summary, ".PP", out);
    for (size_t i = 0; i < MAX_OPTION_GROUPS && command->groups[i].options; i++) {
        fprintf(out, "%s.SS %s\n", i ? "" : ".SH OPTIONS\n", command->groups[i].title ?: "Options");
        CLEANUP(vec_deinit) option_vec options = {0};
        command_group_options(command, i, &options);
        VEC_EACH (option, &options) {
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
