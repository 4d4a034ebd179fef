#include "capture/bpf/triggers.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"
#include "capture/bpf/protocol.h"
#include "capture/perf/event_names.h"
#include "capture/perf/open.h"
#include "capture/procfs.h"

#define GOLDEN_RATIO 1.6180339887498949

/**
 * Two clocks share the rate in the golden ratio. Their ticks never fall into a pattern, so no
 * periodic program can keep in step with them, and yet they cover time more evenly than chance.
 */
static void add_clocks(struct ebpf_triggers *triggers, struct ebpf_trigger trigger,
                       uint32_t rate_hz)
{
    uint64_t mean_period_ns = sampling_period_ns(rate_hz);
    trigger.cookie =
        ebpf_trigger_cookie((uint32_t)triggers->metrics.count, (uint32_t)mean_period_ns);
    trigger.attr.exclude_idle = 1;
    trigger.attr.sample_period = (uint64_t)((double)mean_period_ns * GOLDEN_RATIO);
    VEC_PUSH(&triggers->triggers, trigger);
    trigger.attr.sample_period += mean_period_ns; // the ratio's square is the ratio plus one
    VEC_PUSH(&triggers->triggers, trigger);
}

static struct error *add_counter(struct ebpf_triggers *triggers, struct ebpf_trigger trigger,
                                 const char *name, uint32_t rate_hz)
{
    // The kernel would fit the period to all that runs on the CPU, and a quiet target would get
    // few.
    bool is_counted = trigger.attr.type == PERF_TYPE_SOFTWARE;
    trigger.cookie = ebpf_trigger_cookie((uint32_t)triggers->metrics.count,
                                         is_counted ? EBPF_WEIGH_BY_COUNT : EBPF_WEIGH_BY_PERIOD);
    trigger.attr.freq = !is_counted;
    trigger.attr.sample_period = is_counted ? 1 : rate_hz;
    VEC_PUSH(&triggers->triggers, trigger);
    return perf_explain_missing_counter(perf_probe(&trigger.attr), name);
}

static struct error *add_event(struct ebpf_triggers *triggers, const char *name, uint32_t rate_hz)
{
    struct perf_event_kind kind;
    TRY(perf_event_parse(name, &kind));
    struct raw_metric metric =
        perf_event_is_clock(&kind) ? raw_metric_cpu : (struct raw_metric){.name = name};
    VEC_EACH (other, &triggers->metrics)
        if (text_equal(other->name, metric.name))
            return error_new(ERROR_USAGE, "%s is asked for twice", metric.name);
    struct ebpf_trigger trigger = {.attr = {
                                       .type = kind.type,
                                       .size = sizeof(trigger.attr),
                                       .config = kind.config,
                                       .disabled = 1,
                                       .exclude_kernel = kind.user_only,
                                       .exclude_hv = 1,
                                   }};
    if (perf_event_is_clock(&kind))
        add_clocks(triggers, trigger, rate_hz);
    else
        TRY(add_counter(triggers, trigger, name, rate_hz));
    VEC_PUSH(&triggers->metrics, metric);
    return NULL;
}

struct error *ebpf_triggers_plan(struct ebpf_triggers *triggers,
                                 const struct capture_options *options)
{
    uint32_t rate_hz = MIN(options->frequency_hz, perf_highest_rate_hz());
    if (!options->event_count)
        return add_event(triggers, "cpu-clock", rate_hz);
    for (size_t i = 0; i < options->event_count; i++)
        TRY(add_event(triggers, options->events[i], rate_hz));
    return NULL;
}

static struct error *open_on_cpu(struct ebpf_triggers *triggers, const struct ebpf_trigger *trigger,
                                 int cpu, int program_fd, const struct capture_target *target)
{
    int event_fd = perf_open(&trigger->attr, -1, cpu, 0);
    if (event_fd < 0)
        return perf_explain(errno, target);
    VEC_PUSH(&triggers->event_fds, event_fd);
    struct bpf_link_create_opts options = {.sz = sizeof(options),
                                           .perf_event.bpf_cookie = trigger->cookie};
    int link_fd;
    do
        link_fd = bpf_link_create(program_fd, event_fd, BPF_PERF_EVENT, &options);
    while (link_fd < 0 && errno == EMFILE && raise_open_file_limit());
    if (link_fd < 0)
        return error_errno(errno, "cannot attach eBPF to a perf event of CPU %d", cpu);
    VEC_PUSH(&triggers->link_fds, link_fd);
    return NULL;
}

struct error *ebpf_triggers_open(struct ebpf_triggers *triggers, int program_fd,
                                 const struct capture_target *target)
{
    CLEANUP(vec_deinit) u32_vec cpus = {0};
    perf_online_cpus(&cpus);
    VEC_EACH (trigger, &triggers->triggers)
        VEC_EACH (cpu, &cpus)
            TRY(open_on_cpu(triggers, trigger, (int)*cpu, program_fd, target));
    return NULL;
}

void ebpf_triggers_set_enabled(const struct ebpf_triggers *triggers, bool enabled)
{
    VEC_EACH (fd, &triggers->event_fds)
        ioctl(*fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void ebpf_triggers_deinit(struct ebpf_triggers *triggers)
{
    VEC_EACH (fd, &triggers->link_fds)
        close(*fd);
    VEC_EACH (fd, &triggers->event_fds)
        close(*fd);
    vec_deinit(&triggers->link_fds);
    vec_deinit(&triggers->event_fds);
    vec_deinit(&triggers->triggers);
    vec_deinit(&triggers->metrics);
}
