#include "cli/pager.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/messages.h"

enum {
    MIN_WIDTH = 20,
    MAX_WIDTH = 10000,
    COMMAND_NOT_FOUND = 127,
};

const struct cli_option display_options[] = {
    {"width", 0, "COLUMNS", "Fit this width; by default the terminal's, and in a pipe $COLUMNS"},
    {"color", 0, "WHEN", "Use colour; by default only on a terminal",
     .choices = "auto|always|never"},
    {"no-pager", 0, NULL, "Do not send long output through $PAGER"},
    {0},
};

struct terminal terminal_of(FILE *stream)
{
    struct terminal terminal = {stream, cli_terminal_width(stream), cli_use_colour(stream)};
    const char *columns = getenv("COLUMNS");
    uint64_t width = 0;
    if (!terminal.width && columns && parse_u64(columns, &width) && width >= MIN_WIDTH)
        terminal.width = (unsigned)MIN(width, MAX_WIDTH);
    return terminal;
}

static const char *pager_command(void)
{
    const char *command = getenv("SONDE_PAGER") ?: getenv("PAGER");
    return command ?: "exec less 2>/dev/null";
}

struct error *pager_open(const struct args *args, struct pager *pager)
{
    *pager = (struct pager){.terminal = terminal_of(stdout)};
    uint64_t width = pager->terminal.width;
    TRY(args_number(args, "width", MIN_WIDTH, MAX_WIDTH, &width));
    pager->terminal.width = (unsigned)width;
    const char *colour = args_text(args, "color", "auto");
    if (!text_equal(colour, "auto"))
        pager->terminal.colour = text_equal(colour, "always");

    bool interactive = isatty(STDOUT_FILENO) && !text_equal(getenv("TERM") ?: "dumb", "dumb");
    if (interactive && !args_has(args, "no-pager") && *pager_command())
        pager->terminal.out = must_allocate(open_memstream(&pager->text, &pager->size));
    return NULL;
}

static bool overflows_screen(const struct pager *pager)
{
    struct winsize screen;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) != 0 || screen.ws_row == 0)
        return false;
    size_t lines = 0;
    for (size_t i = 0; i < pager->size; i++)
        lines += pager->text[i] == '\n';
    return lines >= screen.ws_row;
}

static bool start_pager(int input, pid_t *pid)
{
    setenv("LESS", "FRX", false); // pass colours, and leave the text on the screen
    setenv("LESSCHARSET", "utf-8", false);
    char *const command[] = {"sh", "-c", (char *)pager_command(), NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    int code = posix_spawn(pid, "/bin/sh", &actions, NULL, command, environ);
    posix_spawn_file_actions_destroy(&actions);
    return code == 0;
}

// Returns false if there was no pager to show the text.
static bool show_in_pager(const struct pager *pager)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    pid_t pid;
    bool started = start_pager(ends[0], &pid);
    close(ends[0]);
    // Ctrl-C is the pager's to handle, and it may leave before it has read everything.
    sighandler_t on_interrupt = signal(SIGINT, SIG_IGN), on_pipe = signal(SIGPIPE, SIG_IGN);
    if (started)
        error_destroy(fd_write_all(ends[1], pager->text, pager->size));
    close(ends[1]);
    int status = 0;
    while (started && waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    signal(SIGINT, on_interrupt);
    signal(SIGPIPE, on_pipe);
    return started && !(WIFEXITED(status) && WEXITSTATUS(status) == COMMAND_NOT_FOUND);
}

void pager_close(struct pager *pager)
{
    if (!pager->terminal.out || pager->terminal.out == stdout)
        return;
    fclose(TAKE(pager->terminal.out));
    if (!overflows_screen(pager) || !show_in_pager(pager))
        fwrite(pager->text, 1, pager->size, stdout);
    free(TAKE(pager->text));
}
