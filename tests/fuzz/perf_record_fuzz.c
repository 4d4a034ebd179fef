/* The records of Sonde's own perf events, decoded and then recorded. */
#include "base/cursor.h"
#include "capture/live_stack.h"
#include "capture/perf/decode.h"
#include "fuzz.h"
#include "profile/profile.h"
#include "record/recorder.h"

static void add_record(struct recorder *recorder, const uint8_t *bytes, size_t size)
{
    // A copy of its own is aligned, and shows any read past its end.
    CLEANUP(free_p) void *record = xmemdup(bytes, size);
    struct raw_event event;
    struct perf_sample_origin origin;
    if (perf_decode_sideband(record, size, &event)) {
        // Anonymous code takes the same ways, without opening what the input names.
        if (event.kind == RAW_MAPPING && strcmp(event.mapping.path, "[vdso]") != 0)
            event.mapping.path = "";
        recorder_add(recorder, &event);
    }
    if (!perf_decode_sample(record, size, &event, &origin))
        return;
    if (event.kind == RAW_SAMPLE) {
        struct raw_sample *sample = &event.sample;
        struct interrupted_code code;
        live_stack_find_interrupted(
            &(struct unwind_stack){sample->stack, sample->stack_size, sample->stack_address},
            &code);
        sample->values[0].metric = &raw_metric_cpu;
    }
    recorder_add(recorder, &event);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(recorder_destroy_p)
    struct recorder *recorder = recorder_create(&(struct recorder_options){0});
    for (size_t at = 0; size - at >= sizeof(struct perf_event_header);) {
        struct perf_event_header header;
        memcpy(&header, data + at, sizeof(header));
        size_t length = MIN(MAX(header.size, sizeof(header)), size - at);
        add_record(recorder, data + at, length);
        at += length;
    }
    profile_destroy(recorder_take_profile(recorder));
    return 0;
}
