#include "capture/bpf/uprobes.h"

#include <bpf/bpf.h>
#include <pthread.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "capture/bpf/trace_protocol.h"
#include "capture/perf/open.h"
#include "capture/procfs.h"

#define UPROBE_TYPE_PATH "/sys/bus/event_source/devices/uprobe/type"

// The bits of a uprobe event's `config`, which are part of the kernel's ABI.
enum {
    CONFIG_RETURN = 1,
    CONFIG_SEMAPHORE_SHIFT = 32
};

/** union bpf_attr, as BPF_LINK_CREATE reads it for a list of uprobes. */
struct list_attr {
    uint32_t program_fd;
    uint32_t target_fd;
    uint32_t attach_type;
    uint32_t link_flags;
    const char *path;
    const uint64_t *offsets;
    const uint64_t *semaphore_offsets;
    const uint64_t *cookies;
    uint32_t count;
    uint32_t on_return;
    pid_t pid;
    uint32_t unused;
};

static uint32_t uprobe_event_type(void)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    return proc_read(&text, UPROBE_TYPE_PATH) ? (uint32_t)strtoul(buffer_text(&text), NULL, 10) : 0;
}

struct error *uprobes_check(void)
{
    if (uprobe_event_type())
        return NULL;
    return error_hint(error_new(ERROR_UNSUPPORTED, "this kernel offers no uprobes"),
                      "mount /sys, or use a kernel built with CONFIG_UPROBE_EVENTS");
}

static int create_list(const struct list_attr *attr)
{
    return (int)syscall(SYS_bpf, BPF_LINK_CREATE, attr, sizeof(*attr));
}

bool uprobes_take_lists(void)
{
    const struct bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                           {.code = BPF_JMP | BPF_EXIT}};
    struct bpf_prog_load_opts options = {.sz = sizeof(options),
                                         .expected_attach_type =
                                             (enum bpf_attach_type)UPROBE_LIST_ATTACH_TYPE};
    CLEANUP(close_p)
    int program_fd = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "Dual MIT/GPL", return_zero,
                                   ARRAY_SIZE(return_zero), &options);
    const uint64_t offset = 0;
    struct list_attr attr = {(uint32_t)program_fd, .attach_type = UPROBE_LIST_ATTACH_TYPE,
                             .path = "/", .offsets = &offset, .count = 1};
    // A kernel that knows lists gets as far as refusing a folder.
    if (program_fd < 0 || create_list(&attr) >= 0 || errno != EBADF)
        return false;
    // The first that did followed one thread, not its process. The fix also refuses this pid.
    attr.pid = -1;
    return create_list(&attr) < 0 && errno == EINVAL;
}

static int place_list(const struct uprobe_request *request, const char *path,
                      const struct uprobe *uprobes, size_t count, uprobe_handles *handles)
{
    CLEANUP(free_p) uint64_t *offsets = xcalloc(3 * count, sizeof(*offsets));
    uint64_t *semaphore_offsets = offsets + count;
    uint64_t *cookies = semaphore_offsets + count;
    for (size_t i = 0; i < count; i++) {
        offsets[i] = uprobes[i].file_offset;
        semaphore_offsets[i] = uprobes[i].semaphore_offset;
        cookies[i] = ebpf_site_cookie((uint32_t)request->pid, uprobes[i].site);
    }
    int fd = create_list(&(struct list_attr){
        .program_fd = (uint32_t)request->program_fd,
        .attach_type = UPROBE_LIST_ATTACH_TYPE,
        .path = path,
        .offsets = offsets,
        .semaphore_offsets = semaphore_offsets,
        .cookies = cookies,
        .count = (uint32_t)count,
        .on_return = request->on_return,
        .pid = request->pid,
    });
    if (fd < 0)
        return errno;
    VEC_PUSH(handles, fd);
    return 0;
}

static int place_event(const struct uprobe_request *request, const char *path,
                       const struct uprobe *uprobe, uprobe_handles *handles)
{
    const struct perf_event_attr attr = {
        .type = uprobe_event_type(),
        .size = sizeof(attr),
        .config = uprobe->semaphore_offset << CONFIG_SEMAPHORE_SHIFT |
                  (request->on_return ? CONFIG_RETURN : 0),
        .uprobe_path = (uintptr_t)path,
        .probe_offset = uprobe->file_offset,
    };
    CLEANUP(close_p) int event_fd = perf_open(&attr, request->living_tid ?: request->pid, -1, 0);
    if (event_fd < 0)
        return errno;
    struct bpf_link_create_opts options = {
        .sz = sizeof(options),
        .perf_event.bpf_cookie = ebpf_site_cookie((uint32_t)request->pid, uprobe->site)};
    // The link keeps the event alive.
    int link_fd = bpf_link_create(request->program_fd, event_fd, BPF_PERF_EVENT, &options);
    if (link_fd < 0)
        return errno;
    VEC_PUSH(handles, link_fd);
    return 0;
}

int uprobes_place(const struct uprobe_request *request, const struct uprobe *uprobes, size_t count,
                  uprobe_handles *handles)
{
    CLEANUP(free_p) char *path = fd_path(request->file_fd);
    if (request->as_list)
        return count ? place_list(request, path, uprobes, count, handles) : 0;
    size_t count_before = handles->count;
    int failure = 0;
    for (size_t i = 0; i < count && !failure; i++)
        failure = place_event(request, path, &uprobes[i], handles);
    while (failure && handles->count > count_before)
        close(handles->items[--handles->count]);
    return failure;
}

void uprobes_remove(uprobe_handles *handles)
{
    VEC_EACH (fd, handles)
        close(*fd);
    vec_deinit(handles);
}

static void *remove_and_free(void *handles)
{
    uprobes_remove(handles);
    free(handles);
    return NULL;
}

void uprobes_remove_in_background(uprobe_handles *handles)
{
    uprobe_handles *moved = xmemdup(handles, sizeof(*handles));
    *handles = (uprobe_handles){0};
    pthread_t thread;
    if (moved->count && pthread_create(&thread, NULL, remove_and_free, moved) == 0)
        pthread_detach(thread);
    else
        remove_and_free(moved);
}
