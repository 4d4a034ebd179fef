/** Costs by function, line, file, module, thread, process or label. */
#pragma once

#include "analysis/analysis.h"

enum grouping {
    BY_FUNCTION,
    BY_LINE,
    BY_FILE,
    BY_MODULE,
    BY_THREAD,
    BY_PROCESS,
    BY_LABEL,
};

enum cost_order {
    ORDER_BY_SELF,
    ORDER_BY_TOTAL,
};

struct table_request {
    enum grouping by;
    const char *label; // the key, for BY_LABEL
    enum cost_order order;
};

/** Strings are borrowed from the analysis. What does not apply is "" or 0. */
struct cost_row {
    const char *name;
    const char *module;
    const char *file;
    uint32_t line;
    const char *source; // the text of the line, for BY_LINE; or NULL
    function_id function;
    uint32_t pid;
    uint32_t tid;
    struct cost cost;
    uint64_t calls;
    uint64_t key;            // tells the rows of one grouping apart
    uint64_t waiting;        // the part of the total that is off the CPU; see analysis/waits.h
    const char *wait_reason; // the costliest one, or NULL
    uint64_t wait_reason_cost;
};

typedef VEC(struct cost_row) cost_table;

/** Fills an empty table, in order. A label that no sample has is an error. */
MUST_USE struct error *cost_table_build(const struct analysis *analysis,
                                        const struct table_request *request, cost_table *table);

/** The table by function, which cannot fail. */
void cost_table_of_functions(const struct analysis *analysis, enum cost_order order,
                             cost_table *table);

struct cost_row cost_row_of_function(const struct analysis *analysis, function_id id);
struct cost_row cost_row_of_line(const struct analysis *analysis, frame_id line, struct cost cost);
void cost_table_sort(cost_table *table, enum cost_order order);
