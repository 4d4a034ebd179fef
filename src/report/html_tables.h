/**
 * The tables of the viewer's payload: one numbering of the functions, frames, stacks and threads
 * that the samples of a profile, and of its base, use. Addresses are gone, and each inlined frame
 * is a stack node of its own.
 */
#pragma once

#include "analysis/call_tree.h"
#include "analysis/names.h"

/** The numbers that web/src/model/payload.ts expects. */
enum html_origin {
    ORIGIN_LIBRARY,
    ORIGIN_OWN,
    ORIGIN_KERNEL,
    ORIGIN_MARKER,
    ORIGIN_WAIT,
};

/** Its strings are borrowed from a side. */
struct html_function {
    const char *name;
    const char *full_name;
    uint32_t module;
    enum html_origin origin;
    uint32_t namesakes; // earlier functions of the same name and module, such as static ones
};

struct html_frame {
    uint32_t function;
    uint32_t file;
    uint32_t line;
    uint32_t inlined;
};

struct html_stack {
    uint32_t parent_distance;
    uint32_t frame;
};

struct html_label_set {
    const struct profile *profile;
    labels_id labels;
};

/** One profile, and where its entries went. */
struct html_side {
    const struct profile *profile;
    struct names names;
    bool *own_frames;
    u32_vec functions; // by function_id: its index plus one, or 0 if it is not used
    u32_vec frames;    // the same, by frame_id
    u32_vec stacks;    // by stack_id, for those that samples use
    u32_vec threads;   // by thread_id, likewise; all 0 in the base
    u32_vec labels;    // by labels_id, likewise
};

enum {
    SIDE_SHOWN,
    SIDE_BASE,
    MAX_SIDES
};

struct html_tables {
    struct html_side sides[MAX_SIDES];
    size_t side_count;
    struct interner modules; // file names
    struct interner files;   // paths; 0 is ""
    VEC(struct html_function) functions;
    VEC(struct html_frame) frames;
    VEC(struct html_stack) stacks;         // the first is empty
    VEC(struct thread) threads;            // of the profile shown, each under its last name
    VEC(struct html_label_set) label_sets; // the first is empty

    struct interner identities; // what makes a function the same in both profiles
    u32_vec identity_uses;
    struct hash_index frame_index;
    struct call_tree tree; // the stacks as they were found
};

/** The index of a function of either profile. One that no stack uses is added. */
uint32_t html_tables_function(struct html_tables *tables, const struct profile *profile,
                              function_id function);

/** The profiles are borrowed. `base` may be NULL. */
void html_tables_init(struct html_tables *tables, const struct profile *profile,
                      const struct profile *base, bool full_names);
void html_tables_deinit(struct html_tables *tables);
