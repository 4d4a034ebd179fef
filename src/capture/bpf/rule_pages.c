#include "capture/bpf/rule_pages.h"

#include <bpf/bpf.h>
#include <string.h>
#include <sys/mman.h>

#include "base/hash.h"
#include "capture/bpf/loader.h"
#include "capture/bpf/protocol.h"

#define ROWS_SIZE (EBPF_MAX_ROWS * sizeof(ebpf_row))

enum {
    // Compiling a few pages costs less than another miss, and hot code comes in clusters.
    PAGES_PER_LOAD = 4,
    PAGES_PER_LARGE_LOAD = 64,
    // Rows are overwritten only this long after their page has left the kernel's index, by which
    // time no walk can still be reading them.
    SPARE_ROWS = EBPF_MAX_ROWS / 16,
};

struct loaded_page {
    struct ebpf_page_key key;
    uint64_t position;
};

struct rule_pages {
    int index_fd;
    ebpf_row *rows;         // a ring, shared with the kernel
    uint64_t next_position; // in that ring; it never wraps
    struct map present;     // a set of page keys
    struct loaded_page queue[EBPF_MAX_PAGES];
    uint64_t oldest; // in `queue`; these never wrap either
    uint64_t newest;
    ebpf_row compiled[EBPF_PAGE_SIZE];
    uint32_t compiled_count;
};

struct error *rule_pages_create(const struct bpf_object *object, struct rule_pages **out)
{
    void *rows;
    TRY(ebpf_map_memory(object, "rows", ROWS_SIZE, &rows));
    *out = xcalloc(1, sizeof(**out));
    (*out)->rows = rows;
    (*out)->index_fd = ebpf_map_fd(object, "pages");
    return NULL;
}

void rule_pages_destroy(struct rule_pages *pages)
{
    if (!pages)
        return;
    munmap(pages->rows, ROWS_SIZE);
    map_deinit(&pages->present);
    free(pages);
}

static void add_row(void *context, uint64_t address, struct unwind_rule rule)
{
    struct rule_pages *pages = context;
    rule.kind |= (uint16_t)(address % EBPF_PAGE_SIZE << EBPF_ROW_KIND_BITS);
    pages->compiled[pages->compiled_count++] = rule; // addresses rise, so they fit
}

static void make_room(struct rule_pages *pages, uint64_t end_position)
{
    for (; pages->oldest < pages->newest; pages->oldest++) {
        const struct loaded_page *page = &pages->queue[pages->oldest % EBPF_MAX_PAGES];
        if (pages->newest - pages->oldest < EBPF_MAX_PAGES &&
            end_position + SPARE_ROWS <= page->position + EBPF_MAX_ROWS)
            return;
        bpf_map_delete_elem(pages->index_fd, &page->key);
        map_remove(&pages->present, pair_key(page->key.module, page->key.page));
    }
}

static bool is_present(const struct rule_pages *pages, uint32_t module, uint32_t page)
{
    return map_find(&pages->present, pair_key(module, page));
}

static void load_page(struct rule_pages *pages, struct ebpf_page_key key,
                      const struct unwind_table *table)
{
    uint64_t start = (uint64_t)key.page * EBPF_PAGE_SIZE;
    pages->compiled_count = 0;
    unwind_table_rows(table, start, start + EBPF_PAGE_SIZE, add_row, pages);

    uint64_t position = pages->next_position;
    uint64_t rows_left = EBPF_MAX_ROWS - position % EBPF_MAX_ROWS;
    if (pages->compiled_count > rows_left)
        position += rows_left;
    pages->next_position = position + pages->compiled_count;
    make_room(pages, pages->next_position);

    struct ebpf_page page = {(uint32_t)(position % EBPF_MAX_ROWS), pages->compiled_count};
    memcpy(pages->rows + page.first_row, pages->compiled, page.row_count * sizeof(ebpf_row));
    if (bpf_map_update_elem(pages->index_fd, &key, &page, BPF_ANY) != 0)
        return;
    pages->queue[pages->newest++ % EBPF_MAX_PAGES] = (struct loaded_page){key, position};
    *map_slot(&pages->present, pair_key(key.module, key.page)) = true;
}

/** Once the hot code has proved large, read far ahead, for as long as that evicts nothing. */
static uint32_t pages_per_load(const struct rule_pages *pages)
{
    bool reads_ahead = pages->newest >= PAGES_PER_LARGE_LOAD && pages->oldest == 0;
    return reads_ahead ? PAGES_PER_LARGE_LOAD : PAGES_PER_LOAD;
}

void rule_pages_load(struct rule_pages *pages, uint32_t module, const struct unwind_table *table,
                     uint64_t address)
{
    uint32_t wanted = (uint32_t)(address / EBPF_PAGE_SIZE);
    if (is_present(pages, module, wanted))
        return;
    uint32_t count = pages_per_load(pages);
    uint32_t first = wanted - wanted % count;
    for (uint32_t i = 0; i < count; i++)
        if (!is_present(pages, module, first + i))
            load_page(pages, (struct ebpf_page_key){module, first + i}, table);
}
