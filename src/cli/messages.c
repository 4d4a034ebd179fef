#include "cli/messages.h"

#include <stdatomic.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

#define RED "\033[1;31m"
#define YELLOW "\033[1;33m"
#define PLAIN "\033[0m"
#define ERASE_LINE "\r\033[K"

enum {
    USUAL_WIDTH = 80
};

static atomic_bool progress_shown;

static bool is_capable_terminal(FILE *stream)
{
    const char *terminal = getenv("TERM");
    return isatty(fileno(stream)) && !(terminal && text_equal(terminal, "dumb"));
}

bool cli_use_colour(FILE *stream)
{
    return !env_setting("NO_COLOR") && is_capable_terminal(stream);
}

unsigned cli_terminal_width(FILE *stream)
{
    struct winsize size;
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col ? size.ws_col : USUAL_WIDTH;
}

void cli_progress_clear(void)
{
    if (atomic_exchange(&progress_shown, false))
        fputs(ERASE_LINE, stderr);
}

void cli_progress(const char *format, ...)
{
    if (!is_capable_terminal(stderr))
        return;
    va_list args;
    va_start(args, format);
    CLEANUP(free_p) char *message = xvasprintf(format, args);
    va_end(args);
    CLEANUP(free_p) char *printable = text_printable(message);
    int room = (int)cli_terminal_width(stderr) - (int)sizeof("sonde: ");
    fprintf(stderr, ERASE_LINE "sonde: %.*s", MAX(room, 0), printable);
    progress_shown = true;
}

/** Later lines are indented, so that a name with a line break cannot pose as a message. */
static void print_message(const char *colour, const char *label, char *message)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    bool coloured = colour && cli_use_colour(stderr);
    buffer_printf(&text, "sonde: %s%s%s", coloured ? colour : "", label, coloured ? PLAIN : "");
    for (char *line; (line = strsep(&message, "\n"));) {
        buffer_append_printable(&text, line);
        buffer_append_text(&text, message ? "\n  " : "\n");
    }
    cli_progress_clear();
    fputs(buffer_text(&text), stderr);
}

void cli_note(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    CLEANUP(free_p) char *message = xvasprintf(format, args);
    va_end(args);
    print_message(NULL, "", message);
}

void cli_warn(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    CLEANUP(free_p) char *message = xvasprintf(format, args);
    va_end(args);
    print_message(YELLOW, "warning: ", message);
}

void cli_print_error(struct error *err)
{
    CLEANUP(free_p)
    char *message = xasprintf("%s%s%s", err->message, err->hint ? "\n" : "", err->hint ?: "");
    print_message(RED, "error: ", message);
    error_destroy(err);
}
