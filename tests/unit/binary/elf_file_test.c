/* A binary that is cut or rewritten while it is being read. The subject is a copy of this test. */
#include "../unit.h"

#include "base/file.h"
#include "symbolize/symbolizer.h"

#include <sys/mman.h>

#define CUTS 24

static const struct debug_search search = {{.no_cache = true, .no_download = true}, NO_TARGET_ROOT};

struct subject {
    int fd;
    size_t size;
    struct elf_file *elf;
    struct symbolizer *symbolizer;
};

static struct subject subject_create(void)
{
    CLEANUP(buffer_deinit) struct buffer image = {0};
    assert_ok(file_read("/proc/self/exe", GIB, &image));
    struct subject subject = {memfd_create("subject", MFD_CLOEXEC), image.size};
    assert_ok(fd_write_all(subject.fd, image.data, image.size));
    assert_ok(elf_file_from_fd(subject.fd, "subject", &subject.elf));
    subject.symbolizer = symbolizer_create(subject.elf, &search);
    return subject;
}

static void subject_deinit(struct subject *subject)
{
    symbolizer_destroy(subject->symbolizer);
    elf_file_destroy(subject->elf);
    close(subject->fd);
}

static const char *name_at(struct subject *subject, uint64_t address)
{
    struct symbolized found;
    if (!symbolizer_lookup(subject->symbolizer, (struct elf_addr){address}, &found))
        return NULL;
    return found.frames[found.frame_count - 1].name;
}

static void cut_and_compare(struct subject *whole, size_t size, bool has_begun)
{
    CLEANUP(subject_deinit) struct subject cut = subject_create();
    struct elf_section text;
    assert_true(elf_file_section(whole->elf, ".text", &text));
    if (has_begun)
        assert_non_null(name_at(&cut, elf_file_entry(cut.elf).value));
    assert_int_equal(ftruncate(cut.fd, (off_t)size), 0);
    for (size_t offset = 0; offset < text.size; offset += text.size / 100) {
        const char *truth = name_at(whole, text.address.value + offset);
        const char *name = name_at(&cut, text.address.value + offset);
        if (name)
            assert_string_equal(name, truth ? truth : "");
        else if (truth)
            assert_non_null(strstr(symbolizer_problem(cut.symbolizer) ?: "", "truncated"));
    }
}

TEST(a_file_cut_while_open_gives_true_names_or_says_why_not)
{
    CLEANUP(subject_deinit) struct subject whole = subject_create();
    for (size_t cut = 0; cut < CUTS; cut++)
        cut_and_compare(&whole, whole.size - whole.size / CUTS * (cut + 1), cut % 2);
    for (size_t lost = 1; lost < 64 * KIB; lost = lost * 3 + 1)
        cut_and_compare(&whole, whole.size - lost, false);
}

TEST(a_file_overwritten_while_open_names_nothing_more)
{
    CLEANUP(subject_deinit) struct subject subject = subject_create();
    uint64_t entry = elf_file_entry(subject.elf).value;
    assert_string_equal(name_at(&subject, entry) ?: "", "_start");
    static const char other[4 * KIB] = "another build";
    assert_int_equal(pwrite(subject.fd, other, sizeof(other), 0), sizeof(other));
    assert_null(name_at(&subject, entry));
    assert_non_null(symbolizer_problem(subject.symbolizer));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_cut_while_open_gives_true_names_or_says_why_not),
        cmocka_unit_test(a_file_overwritten_while_open_names_nothing_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
