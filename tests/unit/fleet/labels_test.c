#include "unit.h"

#include "base/random.h"
#include "fleet/agent/cgroup_labels.h"
#include "fleet/agent/upload.h"
#include "fleet/selector.h"
#include "fleet/server/series_limit.h"
#include "fleet/times.h"
#include "profile/metric.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define POD "0b7c1f52-3a77-4d0e-9c11-5e2f6a8b9c0d"

TEST(cgroup_paths_of_common_runtimes_give_their_ids)
{
    static const char *const cases[][2] = {
        {"/", "{}"},
        {"/system.slice/nginx.service/workers", "{unit=\"nginx.service\"}"},
        {"/user.slice/user-0.slice/session-4.scope", "{unit=\"session-4.scope\"}"},
        {"/docker/" ID, "{container=\"" ID "\"}"},
        {"/system.slice/docker-" ID ".scope", "{container=\"" ID "\"}"},
        {"/machine.slice/libpod-" ID ".scope/container", "{container=\"" ID "\"}"},
        {"/kubepods/burstable/pod" POD "/" ID, "{container=\"" ID "\",pod=\"" POD "\"}"},
        {"/../../kubepods-pod0b7c1f52_3a77_4d0e_9c11_5e2f6a8b9c0d.slice/crio-" ID ".scope",
         "{container=\"" ID "\",pod=\"" POD "\"}"},
        {"/podman/" ID "0", "{}"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        CLEANUP(arena_deinit) struct arena text = {0};
        CLEANUP(vec_deinit) label_vec labels = {0};
        CLEANUP(buffer_deinit) struct buffer spelt = {0};
        cgroup_labels(cases[i][0], &text, &labels);
        labels_format(&labels, &spelt);
        assert_string_equal(buffer_text(&spelt), cases[i][1]);
    }
}

TEST(any_value_survives_being_written_as_a_selector)
{
    static const char awkward[] = "\"'\\{},=~! \n\xff";
    struct random random = {1};
    for (int round = 0; round < 2000; round++) {
        char value[8] = "";
        for (size_t i = 0; i + 1 < sizeof(value); i++)
            value[i] = awkward[random_below(&random, sizeof(awkward) - 1)];
        CLEANUP(vec_deinit) label_vec labels = {0}, read = {0};
        labels_set(&labels, "key", value);
        CLEANUP(buffer_deinit) struct buffer spelt = {0};
        labels_format(&labels, &spelt);
        CLEANUP(selector_destroy_p) struct selector *selector = NULL;
        assert_ok(selector_parse(buffer_text(&spelt), &selector));
        assert_ok(selector_labels(selector, &read));
        assert_string_equal(labels_get(&read, "key"), value);
    }
}

static bool choose_any(void *context, const struct profile *recording, const struct thread *thread,
                       struct session_process *process)
{
    (void)context;
    *process = (struct session_process){profile_text(recording, thread->process_name), "", ""};
    return true;
}

/** Every sample has a process and a label of its own, and a label that is far too long. */
static struct profile *unruly_recording(uint32_t sample_count)
{
    struct profile *profile = profile_create();
    char long_value[2 * MAX_LABEL_VALUE_LENGTH] = "";
    memset(long_value, 'v', sizeof(long_value) - 1);
    labels_id common = profile_labels_with(profile, 0, profile_string(profile, "no spaces!"),
                                           profile_string(profile, long_value));
    struct sample sample = {.weight = 10, .count = 1};
    sample.metric = profile_metric(profile, METRIC_CPU, UNIT_NANOSECONDS, 0);
    sample.stack = profile_stack(profile, 0, profile_location_named(profile, 0, "main"));
    for (uint32_t i = 1; i <= sample_count; i++) {
        string_id name = profile_string(profile, format_count(i).text);
        sample.thread = profile_thread(profile, (struct thread){i, i, name, name});
        sample.labels = profile_labels_with(profile, common, profile_string(profile, "id"), name);
        profile_add_sample(profile, sample);
    }
    return profile;
}

TEST(an_agent_stays_within_the_limits_of_a_server_and_keeps_every_sample)
{
    const uint32_t sample_count = 2 * MAX_BATCH_SERIES;
    CLEANUP(profile_destroy_p) struct profile *recording = unruly_recording(sample_count);
    struct upload_options options = {.choose = choose_any};
    CLEANUP(batch_deinit) struct batch refused = {0}, batch = {0};
    CLEANUP(profile_destroy_p) struct profile *upload = upload_build(recording, &options);
    assert_error(batch_fill(&refused, recording, &options.labels), "longer than 1024 bytes");
    assert_ok(batch_fill(&batch, upload, &options.labels));
    uint64_t kept = 0;
    VEC_EACH (chunk, &batch.chunks)
        kept += points_total(&chunk->by_stack.points).count;
    assert_int_equal(kept, sample_count);
}

TEST(an_upload_is_limited_in_series)
{
    CLEANUP(profile_destroy_p) struct profile *profile = unruly_recording(MAX_BATCH_SERIES + 1);
    CLEANUP(vec_deinit) label_vec labels = {0};
    labels_set(&labels, "no_spaces_", "short");
    CLEANUP(batch_deinit) struct batch refused = {0}, batch = {0};
    assert_error(batch_fill(&refused, profile, &labels), "more than 10,000 series");
    profile->samples.count--;
    assert_ok(batch_fill(&batch, profile, &labels));
}

TEST(an_upload_is_limited_in_frames_and_in_text)
{
    const label_vec no_labels = {0};
    for (int wordy = 0; wordy <= 1; wordy++) {
        CLEANUP(profile_destroy_p) struct profile *profile = profile_create();
        CLEANUP(free_p) char *path = xasprintf("%*s", wordy ? 100000 : 1, "x");
        module_id module = profile_module(profile, path, "", MODULE_USER);
        struct sample sample = {.weight = 1, .count = 1};
        sample.metric = profile_metric(profile, METRIC_CPU, UNIT_NANOSECONDS, 0);
        for (uint64_t depth = 1; depth <= 6000; depth++) {
            location_id location = profile_location_at(profile, module, depth);
            sample.stack = profile_stack(profile, sample.stack, location);
            profile_add_sample(profile, sample);
        }
        CLEANUP(batch_deinit) struct batch batch = {0};
        assert_error(batch_fill(&batch, profile, &no_labels),
                     wordy ? "more than 64.0 MiB" : "more than 16,777,216 frames");
    }
}

TEST(the_series_of_the_hour_before_are_never_refused)
{
    CLEANUP(series_limit_deinit) struct series_limit limit = {0};
    series_limit_init(&limit, 1);
    struct batch_chunk first = {.series_hash = 1}, second = {.series_hash = 2};
    struct batch old = {.chunks = {&first, 1}}, new = {.chunks = {&second, 1}};
    uint64_t active = 0;
    assert_ok(series_limit_admit(&limit, &old, HOUR_S, &active));
    assert_error(series_limit_admit(&limit, &new, HOUR_S, &active), "limit of 1 series");
    assert_ok(series_limit_admit(&limit, &new, 2 * HOUR_S, &active));
    assert_ok(series_limit_admit(&limit, &old, 2 * HOUR_S, &active));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cgroup_paths_of_common_runtimes_give_their_ids),
        cmocka_unit_test(any_value_survives_being_written_as_a_selector),
        cmocka_unit_test(an_agent_stays_within_the_limits_of_a_server_and_keeps_every_sample),
        cmocka_unit_test(an_upload_is_limited_in_series),
        cmocka_unit_test(an_upload_is_limited_in_frames_and_in_text),
        cmocka_unit_test(the_series_of_the_hour_before_are_never_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
