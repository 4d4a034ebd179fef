/** The binary part of the viewer's payload: frames, stacks and samples as columns of numbers. */
#pragma once

#include "base/buffer.h"
#include "report/html_tables.h"

/** The equal parts that time is cut into. Samples in the same part are added up. */
struct html_slots {
    uint64_t length_ns; // a round number
    uint32_t count;     // 0 when the samples have no times
};

struct html_slots html_choose_slots(const struct html_tables *tables);

/** Appends frames, stacks, and then a series for each stored metric of each side in turn. */
void html_append_columns(const struct html_tables *tables, struct html_slots slots,
                         struct buffer *out);
