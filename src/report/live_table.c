#include "report/live_table.h"

#include "analysis/call_edges.h"
#include "analysis/waits.h"
#include "base/text.h"
#include "report/cost_columns.h"

static struct row_identity identity_of(const struct cost_row *row)
{
    return (struct row_identity){
        xstrdup(row->name),
        xasprintf("%s %s %u %u", row->module, row->file, row->line, row->tid ?: row->pid)};
}

static void identity_deinit(struct row_identity *identity)
{
    free(TAKE(identity->name));
    free(TAKE(identity->place));
}

// The row's position, or the count of rows if there is none.
static size_t find_row(const cost_table *rows, const struct row_identity *wanted)
{
    for (size_t i = 0; i < rows->count && wanted->name; i++) {
        if (!text_equal(rows->items[i].name, wanted->name))
            continue;
        CLEANUP(identity_deinit) struct row_identity identity = identity_of(&rows->items[i]);
        if (text_equal(identity.place, wanted->place))
            return i;
    }
    return rows->count;
}

static void forget_trail(struct live_table *table)
{
    VEC_EACH (identity, &table->trail)
        identity_deinit(identity);
    vec_deinit(&table->trail);
}

void live_table_deinit(struct live_table *table)
{
    forget_trail(table);
    identity_deinit(&table->chosen_identity);
    vec_deinit(&table->rows);
}

static void list_callers(struct live_table *table)
{
    const struct analysis *analysis = table->analysis;
    CLEANUP(vec_deinit) cost_table functions = {0};
    cost_table_of_functions(analysis, ORDER_BY_SELF, &functions);
    size_t at = find_row(&functions, &VEC_LAST(&table->trail));
    if (at == functions.count)
        return;
    CLEANUP(vec_deinit) call_edge_vec edges = {0};
    call_edges_find(analysis, &edges);
    VEC_EACH (edge, &edges) {
        if (edge->callee != functions.items[at].function)
            continue;
        VEC_PUSH(&table->rows, cost_row_of_function(analysis, edge->caller));
        VEC_LAST(&table->rows).cost = (struct cost){.total = edge->cost};
    }
}

static void rebuild(struct live_table *table)
{
    table->rows.count = 0;
    if (table->analysis && table->trail.count) {
        list_callers(table);
    } else if (table->analysis) {
        // Only grouping by a label can fail.
        error_destroy(cost_table_build(table->analysis, &table->request, &table->rows));
        waits_describe_rows(table->analysis, &table->request, &table->rows);
    }
    size_t found = find_row(&table->rows, &table->chosen_identity);
    if (!table->chosen_by_user)
        table->chosen = 0;
    else if (found < table->rows.count)
        table->chosen = found;
    else
        live_table_move(table, 0);
}

void live_table_update(struct live_table *table, const struct analysis *analysis)
{
    table->analysis = analysis;
    rebuild(table);
}

void live_table_move(struct live_table *table, long rows)
{
    if (table->rows.count == 0)
        return;
    long wanted = (long)table->chosen + rows;
    table->chosen = MIN((size_t)MAX(wanted, 0), table->rows.count - 1);
    table->chosen_by_user = true;
    identity_deinit(&table->chosen_identity);
    table->chosen_identity = identity_of(&table->rows.items[table->chosen]);
}

static void start_at_the_top(struct live_table *table)
{
    table->chosen_by_user = false;
    rebuild(table);
}

void live_table_sort(struct live_table *table, enum cost_order order)
{
    table->request.order = order;
    forget_trail(table);
    start_at_the_top(table);
}

void live_table_next_grouping(struct live_table *table)
{
    table->request.by = table->request.by == BY_PROCESS ? BY_FUNCTION : table->request.by + 1;
    forget_trail(table);
    start_at_the_top(table);
}

void live_table_open(struct live_table *table)
{
    function_id function = table->rows.count ? table->rows.items[table->chosen].function : 0;
    if (!function)
        return;
    struct cost_row row = cost_row_of_function(table->analysis, function);
    VEC_PUSH(&table->trail, identity_of(&row));
    start_at_the_top(table);
}

void live_table_back(struct live_table *table)
{
    if (table->trail.count == 0)
        return;
    identity_deinit(&table->chosen_identity);
    table->chosen_identity = table->trail.items[--table->trail.count];
    table->chosen_by_user = true;
    rebuild(table);
}

void live_table_describe(const struct live_table *table, struct buffer *out)
{
    static const char *const plurals[] = {
        [BY_FUNCTION] = "Functions", [BY_LINE] = "Lines",     [BY_FILE] = "Files",
        [BY_MODULE] = "Modules",     [BY_THREAD] = "Threads", [BY_PROCESS] = "Processes",
    };
    if (table->trail.count == 0) {
        buffer_printf(out, "%s by %s cost", plurals[table->request.by],
                      table->request.order == ORDER_BY_SELF ? "self" : "total");
        return;
    }
    buffer_printf(out, "Callers of %s", VEC_LAST(&table->trail).name);
    if (table->rows.count == 0)
        buffer_append_text(out, ": none seen");
}

void live_table_write(const struct live_table *table, size_t first, size_t count,
                      const struct terminal *terminal)
{
    if (first < table->rows.count)
        cost_rows_write(table->analysis, table->trail.count ? BY_FUNCTION : table->request.by,
                        table->rows.items + first, MIN(count, table->rows.count - first), terminal);
}
