/*
 * Keeps the kernel's view of each process's code: fills it after a miss, retracts what has been
 * replaced, and catches the walks that ran before the retraction. For the recording thread.
 */
#pragma once

#include "base/error.h"
#include "capture/source.h"

struct bpf_object;
struct pager;

MUST_USE struct error *pager_create(const struct bpf_object *object, struct pager **out);
void pager_destroy(struct pager *pager);

/** Gives the kernel what it needs to walk through `pcs`, the stack of a sample that missed. */
void pager_add_stack(struct pager *pager, const struct raw_event *miss, const uint64_t *pcs,
                     size_t pc_count, const struct code_finder *code);

/** Follows mapping and exit events. */
void pager_observe(struct pager *pager, const struct raw_event *event);

/** Cuts a stack that the kernel walked after the first frame whose rules were stale. */
void pager_check_walk(const struct pager *pager, struct raw_event *event,
                      const struct code_finder *code);
