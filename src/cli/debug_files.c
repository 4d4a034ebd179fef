#include "cli/debug_files.h"

#include "base/text.h"
#include "cli/messages.h"

#include <errno.h>
#include <sys/stat.h>

static void show_download(const struct download_progress *progress)
{
    const char *name = path_basename(progress->module);
    if (progress->stage == DOWNLOAD_ENDED)
        cli_progress_clear();
    else if (progress->stage == DOWNLOAD_BECAME_SLOW)
        cli_note("waiting for debug files from debuginfod; --no-download does without them");
    else if (progress->total_bytes)
        cli_progress("downloading the debug file of %s: %s of %s", name,
                     format_size(progress->done_bytes).text,
                     format_size(progress->total_bytes).text);
    else
        cli_progress("asking debuginfod for the debug file of %s", name);
}

struct error *debug_files_init(struct debug_files *files, const struct args *args)
{
    args_all(args, "debug-dir", &files->directories);
    VEC_EACH (directory, &files->directories) {
        struct stat status;
        int code = stat(*directory, &status) != 0 ? errno : S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
        if (code)
            return error_errno(code, "--debug-dir %s", *directory);
    }
    files->options = (struct debug_options){
        .directories = files->directories.items,
        .directory_count = files->directories.count,
        .no_download = args_has(args, "no-download"),
        .on_download = show_download,
    };
    return NULL;
}

void debug_files_deinit(struct debug_files *files)
{
    vec_deinit(&files->directories);
}
