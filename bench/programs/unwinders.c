/*
 * Unwinds one copy of its own stack again and again, with Sonde's unwinder and with the two that
 * perf can use, set up as perf sets them up. Prints the CPU time per frame of each, in nanoseconds.
 */
#include <elfutils/libdwfl.h>
#include <libunwind.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "deep_calls.h"
#include "unwind/walk.h"

enum {
    FRAMES = 64,
    MAX_MODULES = 64,
    STACK_SIZE = 1 << 16,
    HEADER_SIZE = 12
};

// libunwind exports this for profilers, but has no header for it.
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *,
                                       unw_proc_info_t *, int, void *);

static struct unwind_regs regs;
static uint8_t stack_copy[STACK_SIZE];
static struct unwind_memory memory;
static const char *stack_top;

static struct unwind_table tables[MAX_MODULES];
static struct unwind_module modules[MAX_MODULES];
static size_t module_count;

static void copy_stack(void)
{
    ucontext_t context;
    getcontext(&context);
    unwind_regs_from_gregs(&regs, context.uc_mcontext.gregs);
    uint64_t sp = regs.value[UNWIND_REG_SP];
    memory.stack = (struct unwind_stack){stack_copy, (uintptr_t)stack_top - sp, sp};
    memcpy(stack_copy, (void *)sp, memory.stack.size);
}

static int add_module(struct dl_phdr_info *info, size_t size, void *unused)
{
    struct unwind_module *module = &modules[module_count];
    struct unwind_sections sections = {0};
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++) {
        uint64_t start = info->dlpi_addr + part->p_vaddr;
        struct unwind_bytes bytes = {(const uint8_t *)start, part->p_memsz, part->p_vaddr};
        if (part->p_type == PT_LOAD && part->p_flags & PF_X)
            *module = (struct unwind_module){start, start + part->p_memsz, info->dlpi_addr,
                                             &tables[module_count]};
        if (part->p_type == PT_LOAD && part->p_flags == PF_R)
            sections.eh_frame = bytes;
        if (part->p_type == PT_GNU_EH_FRAME)
            sections.eh_frame_hdr = bytes;
    }
    unwind_table_init(&tables[module_count], &sections, NULL, 0);
    return ++module_count == MAX_MODULES;
}

static bool find_module(void *unused, uint64_t address, struct unwind_module *found)
{
    for (const struct unwind_module *module = modules; module < modules + module_count; module++) {
        if (address >= module->start && address < module->end) {
            *found = *module;
            return true;
        }
    }
    return false;
}

static size_t walk_with_sonde(void)
{
    static struct unwind_cache cache;
    const struct unwind_space space = {find_module, NULL, &cache};
    uint64_t addresses[2 * FRAMES];
    return unwind_walk(&space, &memory, &regs, addresses, sizeof(addresses) / sizeof(*addresses))
        .depth;
}

static bool dw_read(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *unused)
{
    return unwind_memory_read(&memory, address, word);
}

static pid_t dw_next_thread(Dwfl *dwfl, void *unused, void **thread)
{
    if (*thread)
        return 0;
    *thread = &regs;
    return getpid();
}

static bool dw_registers(Dwfl_Thread *thread, void *unused)
{
    return dwfl_thread_state_registers(thread, 0, UNWIND_REG_COUNT, regs.value);
}

static int dw_count_frame(Dwfl_Frame *frame, void *depth)
{
    Dwarf_Addr pc;
    *(size_t *)depth += dwfl_frame_pc(frame, &pc, NULL);
    return DWARF_CB_OK;
}

static size_t walk_with_libdw(void)
{
    static const Dwfl_Callbacks files = {dwfl_linux_proc_find_elf, dwfl_standard_find_debuginfo};
    static const Dwfl_Thread_Callbacks threads = {.next_thread = dw_next_thread,
                                                  .memory_read = dw_read,
                                                  .set_initial_registers = dw_registers};
    static Dwfl *dwfl;
    static pid_t pid;
    if (!dwfl) {
        pid = getpid();
        dwfl = dwfl_begin(&files);
        dwfl_linux_proc_report(dwfl, pid);
        dwfl_report_end(dwfl, NULL, NULL);
        dwfl_attach_state(dwfl, NULL, pid, &threads, NULL);
    }
    size_t depth = 0;
    dwfl_getthread_frames(dwfl, pid, dw_count_frame, &depth);
    return depth;
}

static int unw_find_entry(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *entry,
                          int needs_rules, void *context)
{
    struct unwind_module module;
    if (!find_module(NULL, pc, &module))
        return -UNW_ENOINFO;
    const struct unwind_table *table = module.table;
    unw_word_t header = (uintptr_t)table->sections.eh_frame_hdr.data;
    unw_dyn_info_t index = {.start_ip = module.start,
                            .end_ip = module.end,
                            .format = UNW_INFO_FORMAT_REMOTE_TABLE,
                            .u.rti = {0, header, table->search_count, header + HEADER_SIZE}};
    return UNW_OBJ(dwarf_search_unwind_table)(space, pc, &index, entry, needs_rules, context);
}

static void unw_release_entry(unw_addr_space_t space, unw_proc_info_t *entry, void *unused)
{
}

static int unw_no_dynamic_list(unw_addr_space_t space, unw_word_t *list, void *unused)
{
    return -UNW_ENOINFO;
}

static int unw_read(unw_addr_space_t space, unw_word_t address, unw_word_t *word, int writes,
                    void *unused)
{
    if (!unwind_memory_read(&memory, address, word))
        *word = *(unw_word_t *)address; // of the unwind tables
    return 0;
}

static int unw_register(unw_addr_space_t space, unw_regnum_t reg, unw_word_t *value, int writes,
                        void *unused)
{
    *value = regs.value[reg];
    return 0;
}

static size_t walk_with_libunwind(void)
{
    static unw_accessors_t accessors = {unw_find_entry, unw_release_entry, unw_no_dynamic_list,
                                        unw_read, unw_register};
    static unw_addr_space_t space;
    if (!space) {
        space = unw_create_addr_space(&accessors, 0);
        unw_set_caching_policy(space, UNW_CACHE_GLOBAL);
    }
    unw_cursor_t cursor;
    unw_init_remote(&cursor, space, NULL);
    size_t depth = 1;
    while (unw_step(&cursor) > 0)
        depth++;
    return depth;
}

static double cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void measure(const char *name, size_t (*walk)(void), long rounds)
{
    size_t depth = walk();
    if (depth != FRAMES) {
        fprintf(stderr, "%s found %zu frames, not %d\n", name, depth, FRAMES);
        exit(1);
    }
    double start = cpu_ns();
    for (long round = 0; round < rounds; round++)
        walk();
    printf("%s %f\n", name, (cpu_ns() - start) / (double)rounds / FRAMES);
}

int main(int argc, char **argv)
{
    stack_top = (const char *)argv;
    descend(FRAMES - OTHER_FRAMES, copy_stack);
    dl_iterate_phdr(add_module, NULL);
    measure("sonde", walk_with_sonde, 200000);
    measure("libdw", walk_with_libdw, 5000);
    measure("libunwind", walk_with_libunwind, 5000);
    return 0;
}
