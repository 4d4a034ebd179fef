/*
 * Placing uprobes in one process. Linux 6.6 places and removes a whole list at once; before that
 * each is a perf event, and takes tens of milliseconds to remove.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"

/** BPF_TRACE_UPROBE_MULTI, the attach type of a program for lists. Older headers lack it. */
enum {
    UPROBE_LIST_ATTACH_TYPE = 48
};

struct uprobe {
    uint64_t file_offset;
    uint64_t semaphore_offset; // of a counter to raise while it is placed, or 0
    uint32_t site;
};

struct uprobe_request {
    int program_fd;
    bool as_list; // the program has UPROBE_LIST_ATTACH_TYPE
    int file_fd;
    pid_t pid;
    pid_t living_tid; // without lists, they stay for as long as this thread; 0 for the main one
    bool on_return;
};

/** Descriptors that keep uprobes in place. */
typedef VEC(int) uprobe_handles;

/** An error unless the kernel has uprobes. */
MUST_USE struct error *uprobes_check(void);

bool uprobes_take_lists(void);

/** Appends to `handles`. Returns 0, or an errno having placed none. */
int uprobes_place(const struct uprobe_request *request, const struct uprobe *uprobes, size_t count,
                  uprobe_handles *handles);

/** Leaves `handles` empty. */
void uprobes_remove(uprobe_handles *handles);

/** The same on a thread of its own, which the end of this process waits for. */
void uprobes_remove_in_background(uprobe_handles *handles);
