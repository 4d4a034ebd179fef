#include <errno.h>
#include <fcntl.h>
#include <locale.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/help.h"
#include "cli/messages.h"

const struct command *const all_commands[] = {
#define COMMAND(name) &name##_command,
#include "cli/commands.def"
#undef COMMAND
    NULL,
};

const struct command *command_find(const char *name)
{
    const struct command *const *command = all_commands;
    while (*command && !text_equal((*command)->name, name))
        command++;
    return *command;
}

static bool asks_for_help(const char *word)
{
    return text_equal(word, "--help") || text_equal(word, "-h");
}

static int fail(struct error *err, int status)
{
    cli_print_error(err);
    return status;
}

static struct error *flush_results(void)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        return error_errno(errno ? errno : EIO, "cannot write to standard output");
    return NULL;
}

static int finish(struct error *err, int status, int failure_status)
{
    if (!err)
        err = flush_results();
    return err ? fail(err, failure_status) : status;
}

static int run_command(const struct command *command, char **words, bool help)
{
    char **separator = words;
    for (; *separator && !text_equal(*separator, "--"); separator++)
        help |= asks_for_help(*separator);
    if (help) {
        help_print_command(command, stdout);
        return finish(NULL, EXIT_OK, EXIT_ERROR);
    }
    bool wrapping = command->wraps_command && *separator && separator[1];
    int failure_status = wrapping ? EXIT_WRAPPER_FAILED : EXIT_ERROR;
    memory_set_failure_status(failure_status);
    CLEANUP(args_deinit) struct args args = {0};
    struct error *err = args_parse(command, words, &args);
    if (!err)
        err = suspect_file_limit(command->run(&args));
    return finish(err, args.exit_status, failure_status);
}

/** A file of ours must not take the number of a closed standard stream, and get its messages. */
static void occupy_standard_descriptors(void)
{
    for (int fd = 0; fd <= 2; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            (void)!open("/dev/null", O_RDONLY | O_CLOEXEC);
}

int main(int argc, char **argv)
{
    occupy_standard_descriptors();
    setlocale(LC_CTYPE, "");
    if (argc < 2) {
        help_print_overview(stderr);
        return EXIT_ERROR;
    }
    if (text_equal(argv[1], "--version")) {
        puts("sonde " SONDE_VERSION);
        return finish(NULL, EXIT_OK, EXIT_ERROR);
    }
    bool help = asks_for_help(argv[1]) || text_equal(argv[1], "help");
    char **words = argv + 1 + help;
    if (!*words) {
        help_print_overview(stdout);
        return finish(NULL, EXIT_OK, EXIT_ERROR);
    }
    const struct command *command = command_find(*words);
    if (command)
        return run_command(command, words + 1, help);
    return fail(error_hint(error_new(ERROR_USAGE, "unknown command '%s'", *words),
                           "`sonde --help` lists the commands"),
                EXIT_ERROR);
}
