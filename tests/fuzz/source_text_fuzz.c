/* A source file that a target names, as the recorder keeps it and as a report reads it again. */
#include "formats.h"

#include "record/source_lines.h"
#include "report/source_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    // The first two bytes are the lines of a function's start and of a sample in it.
    struct memory_file file = memory_file_of(data + 2, size - 2);
    CLEANUP(profile_destroy_p) struct profile *profile = profile_create();
    string_id name = profile_string(profile, file.path);
    function_id function =
        profile_function(profile, (struct function){name, .file = name, .line = data[0]});
    source_lines_store(profile, profile_frame(profile, (struct frame){function, name, data[1]}));

    CLEANUP(source_file_deinit) struct source_file source = {0};
    source_file_load(&source, profile, name, &(string_vec){0});
    if (source.state == SOURCE_CHANGED)
        abort();
    for (uint32_t line = 0; line <= source.lines.count + 1; line++)
        source_file_line(&source, line);
    close(file.fd);
    return 0;
}
