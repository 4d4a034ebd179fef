#include "report/dot.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/file.h"

#define MAX_SVG_SIZE GIB

static struct error *run_dot(int input, int output)
{
    char *const command[] = {"dot", "-Tsvg", NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    pid_t pid;
    int code = posix_spawnp(&pid, command[0], &actions, NULL, command, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (code != 0)
        return error_hint(error_errno(code, "cannot run Graphviz's `dot`"),
                          "install the graphviz package, or use -f dot and draw it elsewhere");

    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    if (status != 0)
        return error_hint(error_new(ERROR_UNSUPPORTED, "Graphviz's `dot` could not draw the graph"),
                          "make it smaller with --max-nodes or --node-share");
    return NULL;
}

// Files in memory, unlike pipes, cannot fill up while each side waits for the other.
struct error *graph_svg_write(const struct analysis *analysis, const struct graph_options *options,
                              FILE *out)
{
    CLEANUP(close_p) int source_fd = memfd_create("graph.dot", MFD_CLOEXEC);
    CLEANUP(close_p) int drawing = memfd_create("graph.svg", MFD_CLOEXEC);
    CLEANUP(fclose_p) FILE *source = drawing >= 0 ? fdopen(source_fd, "w+") : NULL;
    if (!source)
        return error_errno(errno, "cannot make a temporary file for the graph");
    take_fd(&source_fd);

    TRY(dot_write(analysis, options, source));
    if (fflush(source) != 0 || lseek(fileno(source), 0, SEEK_SET) != 0)
        return error_errno(errno, "cannot write the graph");
    TRY(run_dot(fileno(source), drawing));

    CLEANUP(buffer_deinit) struct buffer svg = {0};
    if (lseek(drawing, 0, SEEK_SET) != 0)
        return error_errno(errno, "cannot read the drawn graph");
    TRY(fd_read_all(drawing, MAX_SVG_SIZE, &svg));
    fwrite(buffer_text(&svg), 1, svg.size, out);
    return NULL;
}
