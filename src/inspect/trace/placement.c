#include "inspect/trace/placement.h"

#include <errno.h>

#include "capture/procfs.h"

struct probed_process {
    pid_t pid;
    uint64_t start_ticks;
    traced_file_vec files; // whose uprobes it has; they outlast exec and munmap
    traced_file_vec files_with_returns;
    uprobe_handles handles;
    uprobe_handles return_handles;
};

static void remove_process(struct placement *placement, struct probed_process **entry)
{
    struct probed_process *process = *entry;
    *entry = placement->processes.items[--placement->processes.count];
    uprobes_remove_in_background(&process->handles);
    uprobes_remove_in_background(&process->return_handles);
    vec_deinit(&process->files);
    vec_deinit(&process->files_with_returns);
    free(process);
}

static struct probed_process **find_process(const struct placement *placement, pid_t pid)
{
    VEC_EACH (entry, &placement->processes)
        if ((*entry)->pid == pid)
            return entry;
    return NULL;
}

static struct probed_process *get_process(struct placement *placement, pid_t pid,
                                          uint64_t start_ticks)
{
    struct probed_process **entry = find_process(placement, pid);
    if (entry && (*entry)->start_ticks == start_ticks)
        return *entry;
    if (entry)
        remove_process(placement, entry);
    struct probed_process process = {pid, start_ticks};
    VEC_PUSH(&placement->processes, xmemdup(&process, sizeof(process)));
    return VEC_LAST(&placement->processes);
}

/** False if it was there already. */
static bool add_once(traced_file_vec *files, struct traced_file *file)
{
    VEC_EACH (listed, files)
        if (*listed == file)
            return false;
    VEC_PUSH(files, file);
    return true;
}

struct listing {
    struct placement *placement;
    pid_t tid;
    traced_file_vec files;
};

static void list_file(void *context, const struct raw_mapping *mapping)
{
    struct listing *listing = context;
    traced_file_vec *known = &listing->placement->files;
    if (mapping->path[0] != '/' || !mapping->inode)
        return;
    VEC_EACH (file, known) {
        if ((*file)->inode == mapping->inode && (*file)->device == mapping->device) {
            add_once(&listing->files, *file);
            return;
        }
    }
    VEC_PUSH(known, traced_file_create(&listing->placement->options, listing->tid, mapping));
    VEC_PUSH(&listing->files, VEC_LAST(known));
}

/** The kernel refuses a whole list for one instruction that it cannot probe, so halves are tried.
 */
static void place(struct catalog *catalog, const struct uprobe_request *request,
                  const struct uprobe *uprobes, size_t count, uprobe_handles *handles)
{
    int failure = uprobes_place(request, uprobes, count, handles);
    if (!failure || failure == ESRCH)
        return;
    const struct ebpf_site *site = &catalog->tracer->sites[uprobes->site];
    if (count > 1) {
        place(catalog, request, uprobes, count / 2, handles);
        place(catalog, request, uprobes + count / 2, count - count / 2, handles);
    } else if (site->role != EBPF_SITE_HOLD) {
        catalog->probes.items[site->probe].refusal = failure;
    }
}

static bool has_entries(const struct catalog *catalog, const struct traced_file *file)
{
    VEC_EACH (uprobe, &file->uprobes)
        if (catalog->tracer->sites[uprobe->site].role == EBPF_SITE_ENTRY)
            return true;
    return false;
}

static void place_text_helpers(const struct ebpf_tracer *tracer, struct uprobe_request request,
                               const struct traced_file *file, uprobe_handles *handles)
{
    CLEANUP(vec_deinit) uprobe_vec helpers = {0};
    VEC_EACH (uprobe, &file->uprobes) {
        bool reads_text = false;
        for (size_t i = 0; i < EBPF_MAX_ARGUMENTS; i++)
            reads_text |= tracer->sites[uprobe->site].arguments[i].kind > EBPF_ARGUMENT_INTEGER;
        if (reads_text)
            VEC_PUSH(&helpers, *uprobe);
    }
    request.program_fd = tracer->fault_in_program_fd;
    if (request.program_fd >= 0) // without them, some text is shown as unreadable
        uprobes_place(&request, helpers.items, helpers.count, handles);
}

static bool place_files(struct catalog *catalog, struct probed_process *process, pid_t living_tid,
                        const traced_file_vec *files)
{
    bool unwinds_stacks = false;
    VEC_EACH (file, files)
        unwinds_stacks |= (*file)->unwinds_stacks;
    if (unwinds_stacks) {
        uprobes_remove(&process->return_handles);
        process->files_with_returns.count = 0;
    }
    bool has_new = false;
    struct uprobe_request request = catalog->tracer->uprobe_request;
    request.pid = process->pid;
    request.living_tid = living_tid;
    VEC_EACH (entry, files) {
        struct traced_file *file = *entry;
        request.file_fd = file->fd;
        request.on_return = true;
        if (!unwinds_stacks && add_once(&process->files_with_returns, file))
            place(catalog, &request, file->return_probes.items, file->return_probes.count,
                  &process->return_handles);
        request.on_return = false;
        if (add_once(&process->files, file)) {
            place(catalog, &request, file->uprobes.items, file->uprobes.count, &process->handles);
            place_text_helpers(catalog->tracer, request, file, &process->handles);
            has_new |= has_entries(catalog, file);
        }
    }
    return has_new;
}

bool placement_update(struct placement *placement, pid_t pid)
{
    struct proc_stat stat;
    CLEANUP(buffer_deinit) struct buffer maps = {0};
    struct listing listing = {placement, proc_read_maps(pid, &maps)};
    if (!listing.tid || !proc_process_stat(pid, &stat))
        return true;
    buffer_text(&maps);
    proc_parse_maps(maps.data, list_file, &listing);
    bool has_new =
        place_files(placement->options.catalog, get_process(placement, pid, stat.start_ticks),
                    listing.tid, &listing.files);
    placement->lacked_main_thread |= has_new && listing.tid != pid;
    vec_deinit(&listing.files);
    return has_new;
}

void placement_forget(struct placement *placement, pid_t pid)
{
    struct probed_process **entry = find_process(placement, pid);
    if (entry && !proc_is_running(pid))
        remove_process(placement, entry);
}

void placement_clear(struct placement *placement)
{
    while (placement->processes.count)
        remove_process(placement, placement->processes.items);
}

void placement_deinit(struct placement *placement)
{
    placement_clear(placement);
    VEC_EACH (file, &placement->files)
        traced_file_destroy(*file);
    vec_deinit(&placement->files);
    vec_deinit(&placement->processes);
}
