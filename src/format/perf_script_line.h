/** The two kinds of line that `perf script` prints. Which fields they have varies by -F and
 * version. */
#pragma once

#include "format/span.h"

/** "COMM [PID/]TID [CPU] TIME: PERIOD EVENT: REST". What is absent is empty or 0. */
struct script_header {
    struct span comm, event, rest;
    uint32_t pid, tid;
    uint64_t time_ns, period;
    bool has_time;
};

/** "ADDRESS SYMBOL+OFFSET (MODULE)". An unknown symbol or module is empty. */
struct script_frame {
    struct span symbol, module;
    bool inlined;
};

/** Finds the fields by their numbers, since a thread's name may hold anything. */
bool script_parse_header(struct span line, struct script_header *header);

/** The same for a header known to have neither a time nor an event. */
void script_parse_bare_header(struct span line, struct script_header *header);

/** Removes the address that a frame starts with. */
bool script_take_address(struct span *line, uint64_t *address);

/**
 * Finds the frame that ends the line of a sample with no stack, by the width that its address is
 * padded to. `indent` is how many blanks the line has lost from its start.
 */
bool script_split_off_frame(struct span line, size_t indent, struct span *before,
                            struct span *frame);

/** Parses what follows the address. */
struct script_frame script_parse_frame(struct span text);
