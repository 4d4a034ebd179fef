#include "unit.h"

#include <sys/mman.h>

#include "base/file.h"
#include "profile/sonde_file.h"
#include "random_profile.h"

enum {
    APPENDS = 4,
    SAMPLES_PER_APPEND = 25,
    SEED = 7
};

static struct profile *round_trip(const struct profile *profile)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    sonde_file_encode(profile, &bytes);
    struct profile *copy = NULL;
    assert_ok(sonde_file_read(bytes.data, bytes.size, NULL, &copy));
    return copy;
}

static void read_back(int fd, struct buffer *bytes)
{
    lseek(fd, 0, SEEK_SET);
    assert_ok(fd_read_all(fd, MIB, bytes));
}

static void write_in_appends(struct buffer *bytes)
{
    CLEANUP(close_p) int fd = memfd_create("profile", 0);
    CLEANUP(sonde_writer_destroy_p) struct sonde_writer *writer = sonde_writer_create(fd);
    CLEANUP(profile_destroy_p) struct profile *profile = profile_create();
    struct random random = {SEED};
    for (int i = 0; i < APPENDS; i++) {
        add_random_samples(profile, &random, SAMPLES_PER_APPEND);
        assert_ok(sonde_writer_append(writer, profile));
    }
    assert_ok(sonde_writer_finish(writer, profile));
    read_back(fd, bytes);
}

/** The bytes are refused, or give the first appends unchanged, with a warning unless all is well.
 */
static size_t expect_error_or_honest_prefix(const struct buffer *bytes, size_t size)
{
    CLEANUP(profile_destroy_p) struct profile *read = NULL;
    CLEANUP(error_destroy_p) struct error *err = sonde_file_read(bytes->data, size, NULL, &read);
    if (err)
        return 0;
    CLEANUP(profile_destroy_p) struct profile *prefix = random_profile(SEED, read->samples.count);
    assert_int_equal(fingerprint(read), fingerprint(prefix));
    assert_int_equal(read->samples.count % SAMPLES_PER_APPEND, 0);
    bool whole = size == bytes->size && read->samples.count == (size_t)APPENDS * SAMPLES_PER_APPEND;
    assert_true(whole || read->warnings.count == 1);
    return read->samples.count;
}

TEST(random_profiles_round_trip)
{
    const size_t sizes[] = {0, 1, 10, 1000, 70000};
    for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
        CLEANUP(profile_destroy_p) struct profile *profile = random_profile(i, sizes[i]);
        CLEANUP(profile_destroy_p) struct profile *copy = round_trip(profile);
        assert_int_equal(copy->samples.count, sizes[i]);
        assert_int_equal(fingerprint(copy), fingerprint(profile));
        assert_int_equal(copy->warnings.count, 0);
    }
}

TEST(all_that_a_profile_states_is_kept)
{
    CLEANUP(profile_destroy_p) struct profile *profile = random_profile(1, 1);
    string_id file = profile_string(profile, "main.c");
    profile->start_ns = 5;
    profile->modules.items[1].naming = NAMING_LINES;
    profile_set_fact(profile, FACT_HOST, "alpha");
    profile_set_counter(profile, COUNTER_LOST, 3);
    profile_set_source_line(profile, file, 9, profile_string(profile, "return 0;"));
    VEC_PUSH(&profile->arcs, {.caller = 1, .callee = 1, .calls = 77});
    VEC_PUSH(&profile->gauges, {.time_ns = 1, .value = 4096, .name = file});
    CLEANUP(profile_destroy_p) struct profile *copy = round_trip(profile);
    assert_int_equal(copy->start_ns, 5);
    assert_int_equal(copy->modules.items[1].naming, NAMING_LINES);
    assert_string_equal(profile_fact(copy, FACT_HOST), "alpha");
    assert_int_equal(profile_counter(copy, COUNTER_LOST), 3);
    assert_string_equal(profile_source_line(copy, profile_string(copy, "main.c"), 9), "return 0;");
    assert_int_equal(copy->arcs.items[0].calls, 77);
    assert_int_equal(copy->gauges.items[0].value, 4096);
}

TEST(a_file_cut_at_any_byte_keeps_its_whole_records)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    write_in_appends(&bytes);
    size_t kept = 0;
    for (size_t size = 0; size <= bytes.size; size++) {
        size_t now = expect_error_or_honest_prefix(&bytes, size);
        assert_true(now >= kept);
        kept = now;
    }
    assert_int_equal(kept, APPENDS * SAMPLES_PER_APPEND);
}

TEST(a_flip_at_any_byte_never_changes_the_answer_silently)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    write_in_appends(&bytes);
    for (size_t at = 0; at < bytes.size; at++) {
        char saved = bytes.data[at];
        bytes.data[at] = (char)(saved ^ (1 << at % 8));
        expect_error_or_honest_prefix(&bytes, bytes.size);
        bytes.data[at] = saved;
    }
}

TEST(later_names_and_snapshots_replace_earlier_ones)
{
    CLEANUP(close_p) int fd = memfd_create("profile", 0);
    CLEANUP(sonde_writer_destroy_p) struct sonde_writer *writer = sonde_writer_create(fd);
    CLEANUP(profile_destroy_p) struct profile *profile = profile_create();
    location_id location = profile_location_at(profile, 0, 0x10);
    struct sample sample = {.stack = profile_stack(profile, 0, location),
                            .metric =
                                profile_metric(profile, METRIC_PEAK, UNIT_BYTES, METRIC_SNAPSHOT)};
    const char *names[] = {"first", "second"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        location_id named = profile_location_named(profile, 0, names[i]);
        profile_name_location(profile, location, profile_location_frames(profile, named), 1);
        sample.time_ns = sample.weight = i + 1;
        profile_add_sample(profile, sample);
        assert_ok(sonde_writer_append(writer, profile));
    }
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    read_back(fd, &bytes);
    CLEANUP(profile_destroy_p) struct profile *read = NULL;
    assert_ok(sonde_file_read(bytes.data, bytes.size, NULL, &read));
    assert_int_equal(read->samples.count, 1);
    assert_int_equal(read->samples.items[0].weight, 2);
    frame_id frame = *profile_location_frames(read, read->stacks.items[1].location);
    assert_string_equal(profile_text(read, profile_frame_function(read, frame)->name), "second");
}

TEST(files_past_a_limit_are_refused)
{
    CLEANUP(profile_destroy_p) struct profile *profile = random_profile(1, 1000);
    profile->samples.items[0].weight = INT64_MAX;
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    sonde_file_encode(profile, &bytes);
    struct profile *read = NULL;
    struct sonde_read_options small = {.max_expanded_size = KIB};
    assert_error(sonde_file_read(bytes.data, bytes.size, &small, &read), "expands past");
    assert_error(sonde_file_read(bytes.data, bytes.size, NULL, &read), "add up to more");
    bytes.data[SONDE_MAGIC_SIZE]++;
    assert_error(sonde_file_read(bytes.data, bytes.size, NULL, &read), "version 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_profiles_round_trip),
        cmocka_unit_test(all_that_a_profile_states_is_kept),
        cmocka_unit_test(a_file_cut_at_any_byte_keeps_its_whole_records),
        cmocka_unit_test(a_flip_at_any_byte_never_changes_the_answer_silently),
        cmocka_unit_test(later_names_and_snapshots_replace_earlier_ones),
        cmocka_unit_test(files_past_a_limit_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
