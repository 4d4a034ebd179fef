#include "capture/bpf/tracer.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <signal.h>
#include <sys/mman.h>

#include "base/clock.h"

// Until the host has paged the rules in, every call sends a copy of its stack.
#define MIN_RING_SIZE (32 * MIB)

#define SITES_SIZE (EBPF_MAX_SITES * sizeof(struct ebpf_site))
#define TOTALS_SIZE (EBPF_MAX_PROBES * sizeof(struct ebpf_probe_totals))

_Static_assert(EBPF_HOLD_SIGNAL == SIGURG, "the kernel's programs cannot include signal.h");

static const uint8_t TRACER_IMAGE[] = {
#include "capture/bpf/tracer_bpf.h"
};

static void adjust(struct bpf_object *object, const void *context)
{
    const struct ebpf_tracer *tracer = context;
    if (!tracer->options.has_arguments)
        bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "values"), 1);
    struct bpf_program *program;
    bpf_object__for_each_program(program,
                                 object) if (tracer->uprobe_request.as_list &&
                                             bpf_program__type(program) == BPF_PROG_TYPE_KPROBE)
        bpf_program__set_expected_attach_type(program,
                                              (enum bpf_attach_type)UPROBE_LIST_ATTACH_TYPE);
}

static struct error *load(struct ebpf_tracer *tracer, bool faults_in_texts)
{
    const char *programs[5] = {0};
    size_t count = 0;
    if (tracer->options.has_uprobes)
        programs[count++] = "on_site";
    if (faults_in_texts)
        programs[count++] = "before_text_site";
    if (tracer->options.has_syscalls) {
        programs[count++] = "on_syscall";
        programs[count++] = "on_syscall_exit";
    }
    const struct ebpf_source_options options = {
        .ops = tracer->options.ops,
        .image = {TRACER_IMAGE, sizeof(TRACER_IMAGE), EBPF_MAX_SLOTS_PER_CPU, MIN_RING_SIZE, adjust,
                  tracer},
        .programs = programs,
        .target_kind = TARGET_PROCESSES,
    };
    TRY(ebpf_source_init(&tracer->base, &options));
    tracer->uprobe_request.program_fd = ebpf_program_fd(tracer->base.object, "on_site");
    tracer->fault_in_program_fd = ebpf_program_fd(tracer->base.object, "before_text_site");
    return NULL;
}

/** Reading text that is not in memory yet takes a uprobe that may sleep: Linux 6.0. */
static struct error *load_best(struct ebpf_tracer *tracer)
{
    if (tracer->options.has_arguments && tracer->options.has_uprobes) {
        CLEANUP(error_destroy_p) struct error *err = load(tracer, true);
        if (!err)
            return NULL;
        ebpf_source_deinit(&tracer->base);
    }
    return load(tracer, false);
}

struct error *ebpf_tracer_init(struct ebpf_tracer *tracer,
                               const struct ebpf_tracer_options *options)
{
    tracer->base.cgroup_fd = -1;
    tracer->options = *options;
    TRY(ebpf_check_machine());
    if (options->has_uprobes) {
        TRY(uprobes_check());
        tracer->uprobe_request.as_list = !options->avoids_lists && uprobes_take_lists();
    }
    TRY(load_best(tracer));
    for (size_t i = 0; i < EBPF_MAX_PROBES; i++)
        tracer->metrics[i] = (struct raw_metric){TRACER_METRIC, .is_exact = true};
    tracer->base.decoder = ebpf_decoder_create(tracer->metrics);

    void *memory;
    TRY(ebpf_map_memory(tracer->base.object, "tracing", sizeof(*tracer->tracing), &memory));
    tracer->tracing = memory;
    TRY(ebpf_map_memory(tracer->base.object, "sites", SITES_SIZE, &memory));
    tracer->sites = memory;
    TRY(ebpf_map_memory(tracer->base.object, "totals", TOTALS_SIZE, &memory));
    tracer->totals = memory;
    return NULL;
}

void ebpf_tracer_deinit(struct ebpf_tracer *tracer)
{
    if (tracer->tracing)
        munmap((void *)tracer->tracing, sizeof(*tracer->tracing));
    if (tracer->sites)
        munmap(tracer->sites, SITES_SIZE);
    if (tracer->totals)
        munmap((void *)tracer->totals, TOTALS_SIZE);
    ebpf_source_deinit(&tracer->base);
}

struct error *ebpf_tracer_attach(struct source *source, const struct capture_target *target)
{
    struct ebpf_tracer *tracer = (struct ebpf_tracer *)source;
    TRY(ebpf_source_attach(source, target));
    if (!tracer->options.has_syscalls)
        return NULL;
    TRY(ebpf_source_hook(&tracer->base, "on_syscall_exit"));
    return ebpf_source_hook(&tracer->base, "on_syscall");
}

void ebpf_tracer_set_enabled(struct source *source, bool enabled)
{
    ((struct ebpf_tracer *)source)->tracing->is_on = enabled;
}

struct labeller {
    const struct ebpf_tracer *tracer;
    const struct event_sink *sink;
};

static void emit_with_label(void *context, const struct raw_event *event)
{
    const struct labeller *labeller = context;
    if (event->kind == RAW_SAMPLE && event->sample.value_count) {
        const struct ebpf_tracer *tracer = labeller->tracer;
        struct raw_event label = {RAW_LABEL, event->pid, event->tid, event->time_ns};
        label.label.key = TRACER_PROBE_LABEL;
        label.label.value = tracer->labels[event->sample.values[0].metric - tracer->metrics];
        event_emit(labeller->sink, &label);
    }
    event_emit(labeller->sink, event);
}

void ebpf_tracer_drain(struct source *source, const struct event_sink *sink)
{
    struct labeller labeller = {(struct ebpf_tracer *)source, sink};
    ebpf_source_drain(source, &(struct event_sink){emit_with_label, &labeller});
}

/** Moves `key` to the next of a hash map of counts, or to the first. False after the last. */
static bool next_count(int map_fd, void *key, bool is_first, uint64_t *count)
{
    return bpf_map_get_next_key(map_fd, is_first ? NULL : key, key) == 0 &&
           bpf_map_lookup_elem(map_fd, key, count) == 0;
}

void ebpf_tracer_finish(struct source *source, const struct event_sink *sink)
{
    struct ebpf_tracer *tracer = (struct ebpf_tracer *)source;
    ebpf_tracer_drain(source, sink);
    int map_fd = ebpf_map_fd(tracer->base.object, "stack_counts");
    struct ebpf_probed_stack stack;
    uint64_t calls;
    for (bool is_first = true; next_count(map_fd, &stack, is_first, &calls); is_first = false) {
        struct raw_event event = {RAW_SAMPLE, (pid_t)stack.pid, (pid_t)stack.pid, monotonic_ns()};
        event.sample =
            (struct raw_sample){.values = {{&tracer->metrics[stack.probe], calls, calls}},
                                .value_count = 1,
                                .stack_kind = RAW_STACK_KNOWN,
                                .stack_key = stack.stack_key};
        emit_with_label(&(struct labeller){tracer, sink}, &event);
    }
}

bool ebpf_tracer_take_hold(const struct ebpf_tracer *tracer, pid_t tid)
{
    return bpf_map_delete_elem(ebpf_map_fd(tracer->base.object, "held_threads"), &tid) == 0;
}

void ebpf_tracer_each_value(const struct ebpf_tracer *tracer, ebpf_value_visitor *visit,
                            void *context)
{
    int map_fd = ebpf_map_fd(tracer->base.object, "values");
    struct ebpf_value value;
    uint64_t calls;
    for (bool is_first = true; next_count(map_fd, &value, is_first, &calls); is_first = false)
        visit(context, &value, calls);
}
