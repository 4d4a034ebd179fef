#include "runtime/gperftools/profile_file.h"

#include "runtime/gperftools/guarded_open.h"
#include "runtime/stack/modules.h"
#include "runtime/system.h"
#include "runtime/text.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

enum {
    HEADER_WORDS_LEFT = 3,
    NS_PER_MICROSECOND = 1000,
    BUFFER_BYTES = 1 << 16,
};

struct output {
    long fd;
    int error; // the first
    size_t length;
    char bytes[BUFFER_BYTES];
};

static void flush(struct output *out)
{
    for (size_t done = 0; done < out->length && !out->error;) {
        long written = SYSTEM_CALL(SYS_write, out->fd, out->bytes + done, out->length - done);
        if (written >= 0)
            done += (size_t)written;
        else if (written != -EINTR)
            out->error = (int)written;
    }
    out->length = 0;
}

static void put(struct output *out, const void *bytes, size_t size)
{
    if (size > sizeof(out->bytes) - out->length)
        flush(out);
    memcpy(out->bytes + out->length, bytes, size);
    out->length += size;
}

static void put_word(struct output *out, uint64_t word)
{
    put(out, &word, sizeof(word));
}

static void put_stack(void *out, const struct counted_stack *stack)
{
    put_word(out, stack->count);
    put_word(out, stack->depth);
    // Readers take the callers for return addresses, and step back from them.
    for (size_t i = 0; i < stack->depth; i++)
        put_word(out, stack->frames[i] + (i > 0));
}

static void put_mapping(void *out, const struct module *module)
{
    char bytes[sizeof("- r-xp  00:00 0 ") + 3 * sizeof("ffffffffffffffff")];
    struct text line = text_over(bytes, sizeof(bytes));
    text_add_number(&line, module->code.start, 16);
    text_add(&line, "-");
    text_add_number(&line, module->code.end, 16);
    text_add(&line, " r-xp ");
    text_add_number(&line, module->file_offset, 16);
    text_add(&line, " 00:00 0 ");
    put(out, bytes, line.length);
    put(out, module->path, strlen(module->path));
    put(out, "\n", 1);
}

static void put_library_mapping(void *out, const struct module *module)
{
    if (module != modules_find(getauxval(AT_ENTRY)))
        put_mapping(out, module);
}

/** pprof takes the first mapping for the program's. Unloaded libraries are listed too. */
static void put_mappings(struct output *out)
{
    const struct module *program = modules_find(getauxval(AT_ENTRY));
    if (program)
        put_mapping(out, program);
    modules_visit(put_library_mapping, out);
}

int profile_file_write(const char *path, struct stack_counts *counts, uint64_t period_ns)
{
    static struct output out; // too large for a signal's stack
    out.error = 0;
    out.fd = guarded_open(path);
    if (out.fd < 0)
        return (int)out.fd;

    const uint64_t header[] = {0, HEADER_WORDS_LEFT, 0, period_ns / NS_PER_MICROSECOND, 0};
    const uint64_t trailer[] = {0, 1, 0};
    put(&out, header, sizeof(header));
    stack_counts_visit(counts, put_stack, &out);
    put(&out, trailer, sizeof(trailer));
    put_mappings(&out);
    flush(&out);
    long closed = SYSTEM_CALL(SYS_close, out.fd);
    return out.error ? out.error : (int)closed;
}
