#include "capture/bpf/pager.h"

#include <bpf/bpf.h>
#include <string.h>

#include "base/hash.h"
#include "capture/bpf/loader.h"
#include "capture/bpf/protocol.h"
#include "capture/bpf/rule_pages.h"
#include "unwind/guess_x86_64.h"

struct paged_process {
    pid_t pid;
    uint64_t trusted_from; // walks of this generation and later had no stale mapping
    struct ebpf_space space;
};

struct pager {
    int spaces_fd;
    int cache_fd;
    struct rule_pages *pages;
    VEC(struct paged_process) processes;
    struct map position_of_pid;
};

struct error *pager_create(const struct bpf_object *object, struct pager **out)
{
    struct rule_pages *pages;
    TRY(rule_pages_create(object, &pages));
    *out = xcalloc(1, sizeof(**out));
    (*out)->pages = pages;
    (*out)->spaces_fd = ebpf_map_fd(object, "spaces");
    (*out)->cache_fd = ebpf_map_fd(object, "rule_cache");
    return NULL;
}

void pager_destroy(struct pager *pager)
{
    if (!pager)
        return;
    rule_pages_destroy(pager->pages);
    vec_deinit(&pager->processes);
    map_deinit(&pager->position_of_pid);
    free(pager);
}

static struct paged_process *find_process(const struct pager *pager, pid_t pid)
{
    const uint64_t *position = map_find(&pager->position_of_pid, (uint64_t)pid);
    return position ? &pager->processes.items[*position] : NULL;
}

static void forget_process(struct pager *pager, struct paged_process *process)
{
    pid_t pid = process->pid;
    bpf_map_delete_elem(pager->spaces_fd, &pid);
    *process = VEC_LAST(&pager->processes);
    *map_slot(&pager->position_of_pid, (uint64_t)process->pid) =
        (uint64_t)(process - pager->processes.items);
    map_remove(&pager->position_of_pid, (uint64_t)pid);
    pager->processes.count--;
}

static void forget_oldest(struct pager *pager)
{
    struct paged_process *oldest = NULL;
    VEC_EACH (process, &pager->processes)
        if (!oldest || process->space.generation < oldest->space.generation)
            oldest = process;
    if (oldest)
        forget_process(pager, oldest);
}

static struct paged_process *add_process(struct pager *pager, pid_t pid)
{
    if (pager->processes.count == EBPF_MAX_SPACES)
        forget_oldest(pager);
    *map_slot(&pager->position_of_pid, (uint64_t)pid) = pager->processes.count;
    VEC_PUSH(&pager->processes, (struct paged_process){.pid = pid});
    return &VEC_LAST(&pager->processes);
}

static void publish(const struct pager *pager, struct paged_process *process, uint64_t time_ns)
{
    process->space.generation = MAX(time_ns, process->space.generation + 1);
    if (!process->trusted_from)
        process->trusted_from = process->space.generation;
    bpf_map_update_elem(pager->spaces_fd, &process->pid, &process->space, BPF_ANY);
}

static void remove_mapping(struct ebpf_space *space, uint32_t position)
{
    struct ebpf_mapping *mapping = &space->mappings[position];
    memmove(mapping, mapping + 1, (--space->count - position) * sizeof(*mapping));
}

static bool overlaps(const struct ebpf_mapping *mapping, uint64_t start, uint64_t end)
{
    return mapping->start < end && start < mapping->end;
}

/** Returns whether the space has changed. */
static bool add_mapping(struct ebpf_space *space, struct ebpf_mapping added)
{
    for (uint32_t i = space->count; i-- > 0;) {
        if (memcmp(&space->mappings[i], &added, sizeof(added)) == 0)
            return false;
        if (overlaps(&space->mappings[i], added.start, added.end))
            remove_mapping(space, i);
    }
    if (space->count == EBPF_MAX_MAPPINGS)
        remove_mapping(space, (uint32_t)(hash_pair(added.start, space->generation) % space->count));
    uint32_t position = space->count++;
    for (; position > 0 && space->mappings[position - 1].start > added.start; position--)
        space->mappings[position] = space->mappings[position - 1];
    space->mappings[position] = added;
    return true;
}

/** `region` holds the previous address's, and is replaced if need be. Tells of a new mapping. */
static bool add_address(struct pager *pager, struct paged_process *process, uint64_t address,
                        const struct code_finder *code, struct code_region *region)
{
    bool is_new = false;
    if (address < region->start || address >= region->end) {
        if (!code->find(code->context, process->pid, address, region))
            return false;
        uint32_t module = region->table ? region->table->id : EBPF_MODULE_WITHOUT_RULES;
        is_new = add_mapping(&process->space, (struct ebpf_mapping){region->start, region->end,
                                                                    region->bias, module});
    }
    if (region->table)
        rule_pages_load(pager->pages, region->table->id, region->table, address - region->bias);
    return is_new;
}

/** A file may hold code without rules, as V8's does. The kernel guesses only where we have. */
static void pass_on_guess(const struct pager *pager, const struct paged_process *process,
                          uint64_t address, const struct code_finder *code)
{
    struct code_region region;
    if (!code->find(code->context, process->pid, address, &region) ||
        !unwind_guess_is_chained_call(
            (struct unwind_module){region.start, region.end, region.bias, region.table}, address))
        return;
    uint64_t owner = ebpf_cache_owner(process->space.epoch, process->space.generation);
    uint64_t key = unwind_rule_key(owner, address);
    uint32_t slot = (uint32_t)unwind_key_slot(key, EBPF_RULE_CACHE_BITS);
    union unwind_rule_bits guess = {.rule.kind = UNWIND_RULE_FRAME_POINTER};
    struct ebpf_cached_rule cached = {key ^ guess.bits, guess.bits};
    bpf_map_update_elem(pager->cache_fd, &slot, &cached, BPF_ANY);
}

void pager_add_stack(struct pager *pager, const struct raw_event *miss, const uint64_t *pcs,
                     size_t pc_count, const struct code_finder *code)
{
    uint32_t epoch = (uint32_t)miss->sample.generation;
    if (!epoch || !miss->sample.user_pc_count)
        return;
    struct paged_process *process = find_process(pager, miss->pid) ?: add_process(pager, miss->pid);
    if (process->space.epoch != epoch) {
        process->space.epoch = epoch;
        process->space.count = 0;
    }
    struct code_region region = {0};
    bool has_changed = false;
    uint64_t missed = miss->sample.user_pcs[0];
    bool missed_a_caller = false; // and our own walk got past it
    for (size_t i = 0; i < pc_count; i++) {
        has_changed |= add_address(pager, process, pcs[i], code, &region);
        missed_a_caller |= pcs[i] == missed && i > 0 && i + 1 < pc_count;
    }
    // The miss may lie beyond the end of the copy; with this, the next walk gets farther.
    has_changed |= add_address(pager, process, missed, code, &region);
    if (has_changed)
        publish(pager, process, miss->time_ns);
    if (missed_a_caller)
        pass_on_guess(pager, process, missed, code);
}

static void retract(struct pager *pager, struct paged_process *process,
                    const struct raw_event *event)
{
    struct ebpf_space *space = &process->space;
    uint32_t count_before = space->count;
    bool is_anonymous = !event->mapping.path[0];
    for (uint32_t i = space->count; i-- > 0;) {
        // A JIT compiler's memory is announced again as it grows, and is walked as before.
        bool is_alike = is_anonymous && space->mappings[i].module == EBPF_MODULE_WITHOUT_RULES;
        if (!is_alike && overlaps(&space->mappings[i], event->mapping.start, event->mapping.end))
            remove_mapping(space, i);
    }
    if (space->count == count_before)
        return;
    process->trusted_from = 0;
    publish(pager, process, event->time_ns);
}

void pager_observe(struct pager *pager, const struct raw_event *event)
{
    bool is_end = event->kind == RAW_EXIT && event->tid == event->pid;
    if (event->kind != RAW_MAPPING && !is_end)
        return;
    struct paged_process *process = find_process(pager, event->pid);
    if (process && is_end)
        forget_process(pager, process);
    else if (process)
        retract(pager, process, event);
}

void pager_check_walk(const struct pager *pager, struct raw_event *event,
                      const struct code_finder *code)
{
    struct raw_sample *sample = &event->sample;
    const struct paged_process *process = find_process(pager, event->pid);
    if (process && process->trusted_from && sample->generation >= process->trusted_from)
        return;
    struct code_region region = {0};
    for (uint32_t i = 0; i < sample->user_pc_count; i++) {
        uint64_t pc = sample->user_pcs[i];
        if (pc >= region.start && pc < region.end)
            continue;
        if (code->find(code->context, event->pid, pc, &region) &&
            region.mapped_ns <= sample->generation)
            continue;
        sample->user_pc_count = i + 1;
        sample->stack_kind = RAW_STACK_TRUNCATED;
        sample->stop = UNWIND_STALE;
        return;
    }
}
