#include "runtime/stack/modules.h"

#include "runtime/stack/loader.h"
#include "runtime/system.h"
#include "runtime/writer.h"

#include <string.h>

enum {
    MAX_MODULES = 4096,
    HINT_COUNT = 4096,
    HINT_SHIFT = 14, // one hint for every 16 KiB, the least that a library takes
};

enum slot_state {
    SLOT_UNUSED,
    SLOT_FILLING,
    SLOT_CURRENT,
    SLOT_REPLACED, // another module has taken its addresses
};

static struct module modules[MAX_MODULES];
static _Atomic uint8_t states[MAX_MODULES];
static _Atomic size_t claims; // slots are tried in turn, so the oldest are reused first
static _Atomic uint16_t hints[HINT_COUNT];

static size_t slots_in_use(void)
{
    size_t count = claims;
    return count < MAX_MODULES ? count : MAX_MODULES;
}

static bool is_current_at(size_t slot, uint64_t address)
{
    return states[slot] == SLOT_CURRENT && address >= modules[slot].code.start &&
           address < modules[slot].code.end;
}

static const struct module *find_noted(uint64_t address)
{
    _Atomic uint16_t *hint = &hints[(address >> HINT_SHIFT) % HINT_COUNT];
    size_t slot = atomic_load_explicit(hint, memory_order_relaxed);
    if (LIKELY(is_current_at(slot, address)))
        return &modules[slot];
    for (slot = slots_in_use(); slot-- > 0;) {
        if (is_current_at(slot, address)) {
            atomic_store_explicit(hint, (uint16_t)slot, memory_order_relaxed);
            return &modules[slot];
        }
    }
    return NULL;
}

static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    const uint8_t *next = bytes;
    for (uint64_t word; size >= sizeof(word); size -= sizeof(word), next += sizeof(word)) {
        memcpy(&word, next, sizeof(word));
        hash = hash_mix(hash, word);
    }
    while (size--)
        hash = hash_mix(hash, *next++);
    return hash;
}

static uint64_t identify(const struct loaded_object *object, const Elf64_Phdr *code)
{
    const uint8_t *build_id = NULL;
    size_t build_id_size = loader_build_id(object, &build_id);
    const char *name = object->link->l_name;
    uint64_t hash = hash_mix(object->bias + code->p_vaddr, code->p_memsz);
    hash = hash_bytes(hash, name, strlen(name));
    if (build_id_size)
        return hash_bytes(hash, build_id, build_id_size);
    return hash_bytes(hash, object->segments, object->segment_count * sizeof(*code));
}

static struct unwind_bytes segment_bytes(const struct loaded_object *object,
                                         const Elf64_Phdr *segment)
{
    if (!segment || !(segment->p_flags & PF_R))
        return (struct unwind_bytes){0};
    return (struct unwind_bytes){(const uint8_t *)(object->bias + segment->p_vaddr),
                                 segment->p_filesz, segment->p_vaddr};
}

static void prepare_table(struct unwind_table *table, const struct loaded_object *object,
                          const Elf64_Phdr *code)
{
    struct unwind_sections sections = {.code = segment_bytes(object, code), .entry = object->entry};
    const Elf64_Phdr *header = loader_segment_of_type(object, PT_GNU_EH_FRAME);
    const Elf64_Phdr *holder =
        header ? loader_segment_at(object, object->bias + header->p_vaddr) : NULL;
    if (holder) {
        sections.eh_frame_hdr = segment_bytes(object, header);
        sections.eh_frame = segment_bytes(object, holder);
    }
    unwind_table_init(table, &sections, NULL, 0);
}

static void describe(struct module *module, const struct loaded_object *object,
                     const Elf64_Phdr *code)
{
    const uint64_t page_mask = -(uint64_t)PAGE_BYTES;
    uint64_t start = object->bias + code->p_vaddr;
    module->code = (struct unwind_module){
        .start = start & page_mask,
        .end = (start + code->p_memsz + PAGE_BYTES - 1) & page_mask,
        .bias = object->bias,
        .table = &module->table,
    };
    module->identity = identify(object, code);
    module->file_offset = code->p_offset & page_mask;
    module->is_permanent = loader_is_permanent(object);

    const uint8_t *build_id = NULL;
    size_t size = loader_build_id(object, &build_id);
    module->build_id_size = size <= sizeof(module->build_id) ? (uint8_t)size : 0;
    if (module->build_id_size)
        memcpy(module->build_id, build_id, size);
    prepare_table(&module->table, object, code);
    loader_path(object, module->code.start, module->code.end, module->path, sizeof(module->path));
}

static void announce(const struct module *module)
{
    size_t path_length = strlen(module->path);
    struct channel_module *record =
        writer_reserve(sizeof(*record) + path_length + 1, CHANNEL_LOST_OTHER);
    if (!record)
        return;
    record->start = module->code.start;
    record->end = module->code.end;
    record->file_offset = module->file_offset;
    record->build_id_size = module->build_id_size;
    memcpy(record->build_id, module->build_id, sizeof(record->build_id));
    memcpy(record->path, module->path, path_length);
    channel_commit(&record->record, CHANNEL_MODULE);
}

static struct module *claim_slot(void)
{
    for (size_t tries = 0; tries < MAX_MODULES; tries++) {
        size_t slot = claims++ % MAX_MODULES;
        uint8_t state = states[slot];
        if ((state == SLOT_UNUSED || state == SLOT_REPLACED) &&
            atomic_compare_exchange_strong(&states[slot], &state, SLOT_FILLING))
            return &modules[slot];
    }
    return NULL;
}

static void retire_overlapping(const struct unwind_module *code)
{
    for (size_t slot = slots_in_use(); slot-- > 0;) {
        const struct unwind_module *other = &modules[slot].code;
        if (states[slot] == SLOT_CURRENT && other->start < code->end && code->start < other->end)
            states[slot] = SLOT_REPLACED;
    }
}

/** Two threads may note one module at once, which only announces it twice. */
static const struct module *note(const struct loaded_object *object, const Elf64_Phdr *code)
{
    struct module *module = claim_slot();
    if (!module)
        return NULL;
    describe(module, object, code);
    retire_overlapping(&module->code);
    announce(module);
    states[module - modules] = SLOT_CURRENT;
    return module;
}

const struct module *modules_find(uint64_t address)
{
    const struct module *noted = find_noted(address);
    if (LIKELY(noted && noted->is_permanent))
        return noted;

    // Hooking dlclose() would not do: libc unloads modules of its own without calling it.
    struct loaded_object object;
    if (!loader_find(address, &object))
        return NULL;
    const Elf64_Phdr *code = loader_segment_at(&object, address);
    if (!code || !(code->p_flags & PF_X))
        return NULL;
    return noted && noted->identity == identify(&object, code) ? noted : note(&object, code);
}

struct unwind_cache *modules_rule_cache(void)
{
    static struct unwind_cache cache;
    return &cache;
}

void modules_visit(void (*visit)(void *context, const struct module *module), void *context)
{
    for (size_t slot = 0; slot < slots_in_use(); slot++) {
        if (states[slot] == SLOT_CURRENT || states[slot] == SLOT_REPLACED)
            visit(context, &modules[slot]);
    }
}

void modules_after_fork(void)
{
    for (size_t slot = 0; slot < slots_in_use(); slot++) {
        if (states[slot] == SLOT_CURRENT)
            announce(&modules[slot]);
    }
}
