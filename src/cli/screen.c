#include "cli/screen.h"

#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

#include <curses.h>

#include "base/text.h"
#include "cli/messages.h"
#include "report/fit.h"

enum {
    ESCAPE = 27,
    DELETE = 127,
    ESCAPE_DELAY_MS = 50,
};

static const int fatal_signals[] = {SIGABRT, SIGFPE, SIGILL, SIGSEGV, SIGPIPE, SIGALRM};

// All that a signal handler needs to put the terminal back.
static struct {
    SCREEN *screen;
    struct termios modes;
    char leave[256];
    struct sigaction handlers[ARRAY_SIZE(fatal_signals)];
} saved;

static void restore(void)
{
    (void)!write(STDOUT_FILENO, saved.leave, strlen(saved.leave));
    tcsetattr(STDIN_FILENO, TCSANOW, &saved.modes);
}

static void restore_and_die(int number)
{
    restore();
    raise(number);
}

static void guard_against_crashes(void)
{
    static const char *const capabilities[] = {"sgr0", "cnorm", "rmkx", "rmcup"};
    for (size_t i = 0, used = 0; i < ARRAY_SIZE(capabilities); i++) {
        snprintf(saved.leave + used, sizeof saved.leave - used, "%s",
                 tigetstr(capabilities[i]) ?: "");
        used = strlen(saved.leave);
    }
    struct sigaction action = {.sa_handler = restore_and_die, .sa_flags = (int)SA_RESETHAND};
    for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
        sigaction(fatal_signals[i], &action, &saved.handlers[i]);
    at_quick_exit(restore);
}

struct error *screen_check(void)
{
    if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) &&
        !text_equal(getenv("TERM") ?: "dumb", "dumb"))
        return NULL;
    return error_hint(error_new(ERROR_USAGE, "this command needs a terminal, with TERM set"),
                      "in a script, use `sonde record -d DURATION` and `sonde report`");
}

struct error *screen_open(void)
{
    // Reports are UTF-8 whatever the locale, and ncurses would take it apart.
    if (!text_equal(nl_langinfo(CODESET), "UTF-8"))
        setlocale(LC_CTYPE, "C.UTF-8");
    tcgetattr(STDIN_FILENO, &saved.modes);
    saved.screen = newterm(NULL, stdout, stdin);
    if (!saved.screen)
        return error_hint(
            error_new(ERROR_UNSUPPORTED, "unknown terminal type '%s'", getenv("TERM")),
            "set TERM to one that this machine knows, such as xterm");
    guard_against_crashes();
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    if (cli_use_colour(stdout) && start_color() == OK && use_default_colors() == OK) {
        init_pair(TINT_RED, COLOR_RED, -1);
        init_pair(TINT_YELLOW, COLOR_YELLOW, -1);
    }
    return NULL;
}

void screen_close(void)
{
    if (!saved.screen)
        return;
    endwin();
    delscreen(TAKE(saved.screen));
    for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
        sigaction(fatal_signals[i], &saved.handlers[i], NULL);
}

unsigned screen_rows(void)
{
    return (unsigned)MAX(LINES, 1);
}

unsigned screen_columns(void)
{
    return (unsigned)MAX(COLS, 1);
}

static bool has_hung_up(void)
{
    struct pollfd input = {STDIN_FILENO};
    return poll(&input, 1, 0) > 0;
}

int screen_next_key(void)
{
    int key = getch();
    switch (key) {
    case ERR:
        return has_hung_up() ? SCREEN_CLOSED : SCREEN_NO_KEY;
    case KEY_UP:
        return SCREEN_UP;
    case KEY_DOWN:
        return SCREEN_DOWN;
    case KEY_PPAGE:
        return SCREEN_PAGE_UP;
    case KEY_NPAGE:
        return SCREEN_PAGE_DOWN;
    case KEY_RIGHT:
    case KEY_ENTER:
    case '\n':
    case '\r':
        return SCREEN_FORWARD;
    case KEY_LEFT:
    case KEY_BACKSPACE:
    case DELETE:
    case ESCAPE:
        return SCREEN_BACK;
    case KEY_RESIZE:
        return SCREEN_RESIZED;
    default:
        return key;
    }
}

void screen_clear(void)
{
    erase();
}

void screen_put(unsigned row, enum tint tint, bool chosen, const char *text)
{
    CLEANUP(buffer_deinit) struct buffer fitted = {0};
    buffer_append_fitted_text(&fitted, text, screen_columns());
    if (mvaddstr((int)row, 0, buffer_text(&fitted)) == ERR && row >= screen_rows())
        return;
    attr_t look = tint == TINT_BOLD ? A_BOLD : tint == TINT_FAINT ? A_DIM : A_NORMAL;
    bool coloured = !chosen && COLORS > 0 && (tint == TINT_RED || tint == TINT_YELLOW);
    mvchgat((int)row, 0, -1, chosen ? A_REVERSE : look, coloured ? (short)tint : 0, NULL);
}

void screen_show(void)
{
    refresh();
}
