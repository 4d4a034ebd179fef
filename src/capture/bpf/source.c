#include "capture/bpf/source.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/bpf/pager.h"

#define PID_NAMESPACE_PATH "/proc/self/ns/pid"

static struct error *load(struct ebpf_source *source, const struct ebpf_source_options *options)
{
    CLEANUP(vec_deinit) string_vec programs = {0};
    VEC_PUSH(&programs, "on_fork");
    VEC_PUSH(&programs, "on_address_search");
    if (options->target_kind == TARGET_CGROUP)
        VEC_PUSH(&programs, "select_cgroup");
    for (const char *const *name = options->programs; *name; name++)
        VEC_PUSH(&programs, *name);
    return ebpf_load(&options->image, &programs, &source->object);
}

static void take_record(void *context, const void *record)
{
    struct ebpf_source *source = context;
    ebpf_decode(source->decoder, record, source->sink);
}

struct error *ebpf_source_init(struct ebpf_source *source,
                               const struct ebpf_source_options *options)
{
    *source = (struct ebpf_source){.source = {options->ops, .poll_fd = -1}, .cgroup_fd = -1};
    TRY(load(source, options));
    void *control;
    TRY(ebpf_map_memory(source->object, ".bss", sizeof(*source->control), &control));
    source->control = control;
    source->control->slots_per_cpu = options->image.slots_per_cpu;
    struct stat status;
    if (stat(PID_NAMESPACE_PATH, &status) != 0)
        return error_errno(errno, "cannot read " PID_NAMESPACE_PATH);
    source->control->pid_namespace = (uint32_t)status.st_ino;

    const struct bpf_map *records = bpf_object__find_map_by_name(source->object, "records");
    TRY(ebpf_ring_map(&source->ring, bpf_map__fd(records), bpf_map__max_entries(records)));
    source->source.poll_fd = source->ring.poll_fd;
    return pager_create(source->object, &source->pager);
}

void ebpf_source_deinit(struct ebpf_source *source)
{
    VEC_EACH (link, &source->links)
        bpf_link__destroy(*link);
    vec_deinit(&source->links);
    pager_destroy(source->pager);
    ebpf_ring_unmap(&source->ring);
    ebpf_decoder_destroy(source->decoder);
    if (source->control)
        munmap((void *)source->control, sizeof(*source->control));
    bpf_object__close(source->object);
    close_p(&source->cgroup_fd);
}

struct error *ebpf_source_hook(struct ebpf_source *source, const char *program)
{
    const struct bpf_program *found = bpf_object__find_program_by_name(source->object, program);
    struct bpf_link *link = bpf_program__attach(found);
    if (!link)
        return error_errno(errno, "cannot attach eBPF to %s", bpf_program__section_name(found));
    VEC_PUSH(&source->links, link);
    return NULL;
}

static struct error *mark_process(const struct ebpf_source *source, pid_t pid, bool is_held)
{
    CLEANUP(close_p) int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    struct ebpf_task state = {.is_target = true, .is_held = is_held};
    if (pidfd < 0 ||
        bpf_map_update_elem(ebpf_map_fd(source->object, "tasks"), &pidfd, &state, BPF_ANY) != 0)
        return error_errno(errno, "cannot follow process %d", pid);
    return NULL;
}

static struct error *select_cgroup(struct ebpf_source *source, const char *path)
{
    source->cgroup_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (source->cgroup_fd < 0)
        return error_errno(errno, "cannot open the cgroup %s", path);
    uint64_t argument = (uint64_t)source->cgroup_fd;
    struct bpf_test_run_opts run = {
        .sz = sizeof(run), .ctx_in = &argument, .ctx_size_in = sizeof(argument)};
    if (bpf_prog_test_run_opts(ebpf_program_fd(source->object, "select_cgroup"), &run) != 0)
        return error_errno(errno, "cannot select the cgroup %s", path);
    source->control->filter = EBPF_FILTER_CGROUP;
    source->source.filters_cgroup = true;
    return NULL;
}

struct error *ebpf_source_attach(struct source *source, const struct capture_target *target)
{
    struct ebpf_source *ebpf = (struct ebpf_source *)source;
    TRY(ebpf_source_hook(ebpf, "on_fork"));
    TRY(ebpf_source_hook(ebpf, "on_address_search"));
    if (target->kind == TARGET_CGROUP)
        return select_cgroup(ebpf, target->cgroup_path);
    if (target->kind == TARGET_SYSTEM) {
        ebpf->control->filter = EBPF_FILTER_NONE;
        return NULL;
    }
    for (size_t i = 0; i < target->pid_count; i++)
        TRY(mark_process(ebpf, target->pids[i], target->kind == TARGET_COMMAND));
    return NULL;
}

void ebpf_source_drain(struct source *source, const struct event_sink *sink)
{
    struct ebpf_source *ebpf = (struct ebpf_source *)source;
    ebpf->sink = sink;
    ebpf_ring_read(&ebpf->ring, take_record, ebpf);
    uint64_t losses = ebpf->control->lost_samples;
    if (losses == ebpf->reported_losses)
        return;
    event_emit(sink, &(struct raw_event){.kind = RAW_LOST,
                                         .time_ns = monotonic_ns(),
                                         .lost.samples = losses - ebpf->reported_losses});
    ebpf->reported_losses = losses;
}

bool ebpf_source_review(struct source *source, struct raw_event *event,
                        const struct code_finder *code)
{
    struct pager *pager = ((struct ebpf_source *)source)->pager;
    if (event->kind != RAW_SAMPLE)
        pager_observe(pager, event);
    else if (event->source == source && event->sample.unwound_in_kernel)
        pager_check_walk(pager, event, code);
    return true;
}

void ebpf_source_unwound(struct source *source, const struct raw_event *event, const uint64_t *pcs,
                         size_t pc_count, const struct code_finder *code)
{
    pager_add_stack(((struct ebpf_source *)source)->pager, event, pcs, pc_count, code);
}
