#include "analysis/cycles.h"

// Tarjan's algorithm, with a stack of its own in place of recursion.

struct vertex {
    uint32_t next_arc; // its next arc to follow, plus one
    uint32_t order;    // in which it was reached, from 1
    uint32_t lowest;   // the earliest open vertex that it leads back to
    bool open;
};

struct search {
    const struct profile *profile;
    struct vertex *vertices;
    uint32_t *sibling_arcs; // by arc: the caller's next one, plus one
    u32_vec path, open;
    uint32_t reached, cycle_count;
    u32_vec *cycles;
};

static void enter(struct search *search, function_id function)
{
    struct vertex *vertex = &search->vertices[function];
    vertex->order = vertex->lowest = ++search->reached;
    vertex->open = true;
    VEC_PUSH(&search->path, function);
    VEC_PUSH(&search->open, function);
}

static void leave(struct search *search)
{
    function_id function = search->path.items[--search->path.count];
    const struct vertex *vertex = &search->vertices[function];
    if (search->path.count > 0) {
        struct vertex *caller = &search->vertices[VEC_LAST(&search->path)];
        caller->lowest = MIN(caller->lowest, vertex->lowest);
    }
    if (vertex->lowest != vertex->order)
        return;
    uint32_t number = VEC_LAST(&search->open) == function ? 0 : ++search->cycle_count;
    function_id member;
    do {
        member = search->open.items[--search->open.count];
        search->vertices[member].open = false;
        search->cycles->items[member] = number;
    } while (member != function);
}

static void step(struct search *search)
{
    struct vertex *vertex = &search->vertices[VEC_LAST(&search->path)];
    if (!vertex->next_arc) {
        leave(search);
        return;
    }
    function_id callee = search->profile->arcs.items[vertex->next_arc - 1].callee;
    vertex->next_arc = search->sibling_arcs[vertex->next_arc - 1];
    if (!search->vertices[callee].order)
        enter(search, callee);
    else if (search->vertices[callee].open)
        vertex->lowest = MIN(vertex->lowest, search->vertices[callee].order);
}

void cycles_find(const struct profile *profile, u32_vec *cycles)
{
    VEC_RESIZE(cycles, profile->functions.count);
    CLEANUP(free_p) struct vertex *vertices = xcalloc(profile->functions.count, sizeof *vertices);
    CLEANUP(free_p) uint32_t *sibling_arcs = xcalloc(profile->arcs.count, sizeof *sibling_arcs);
    for (uint32_t arc = 0; arc < profile->arcs.count; arc++) {
        function_id caller = profile->frames.items[profile->arcs.items[arc].caller].function;
        if (caller) {
            sibling_arcs[arc] = vertices[caller].next_arc;
            vertices[caller].next_arc = arc + 1;
        }
    }
    struct search search = {profile, vertices, sibling_arcs, .cycles = cycles};
    for (function_id function = 1; function < profile->functions.count; function++) {
        if (!vertices[function].order)
            enter(&search, function);
        while (search.path.count > 0)
            step(&search);
    }
    vec_deinit(&search.path);
    vec_deinit(&search.open);
}
