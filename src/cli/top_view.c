#include "cli/top_view.h"

#include <string.h>

#include "analysis/accounting.h"
#include "cli/screen.h"
#include "profile/facts.h"
#include "report/overview.h"
#include "report/quantity.h"

#define KEY_HELP "q quit  p pause  s self  t total  b group by  Enter callers  Left back"

enum {
    TITLE_ROW,
    STATUS_ROW,
    NOTICE_ROW,
    HEADING_ROW,
    ROWS_AROUND_TABLE = HEADING_ROW + 2, // those above, the heading and the keys
};

static size_t rows_that_fit(void)
{
    return screen_rows() > ROWS_AROUND_TABLE ? screen_rows() - ROWS_AROUND_TABLE : 1;
}

static void draw_title(const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    CLEANUP(buffer_deinit) struct buffer title = {0};
    buffer_append_extent(&title, analysis);
    buffer_printf(&title, ", over %s: %s", format_duration(profile->duration_ns).text,
                  profile_fact(profile, FACT_COMMAND) ?: "");
    screen_put(TITLE_ROW, TINT_NONE, false, buffer_text(&title));
}

static void draw_status(const struct top_view *view)
{
    CLEANUP(buffer_deinit) struct buffer status = {0};
    buffer_append_text(&status, view->paused ? "[paused] " : "");
    live_table_describe(&view->table, &status);
    struct accounting sums = accounting_of(view->table.analysis->profile);
    if (sums.stacks)
        buffer_printf(&status, "; %s of stacks whole; %s lost",
                      format_percent((double)sums.whole_stacks / (double)sums.stacks).text,
                      format_count(sums.lost_samples).text);
    screen_put(STATUS_ROW, TINT_BOLD, false, buffer_text(&status));
}

static void draw_rows(struct top_view *view)
{
    const struct live_table *table = &view->table;
    size_t room = rows_that_fit();
    view->first_row = MIN(view->first_row, table->chosen);
    if (table->chosen >= view->first_row + room)
        view->first_row = table->chosen + 1 - room;

    CLEANUP(free_p) char *text = NULL;
    size_t size = 0;
    struct terminal terminal = {must_allocate(open_memstream(&text, &size)), screen_columns()};
    live_table_write(table, view->first_row, room, &terminal);
    fclose(terminal.out);

    char *rest = text;
    screen_put(HEADING_ROW, TINT_BOLD, false, strsep(&rest, "\n"));
    for (size_t i = 0; rest && *rest; i++) {
        size_t at = view->first_row + i;
        struct cost cost = table->rows.items[at].cost;
        bool by_self = table->request.order == ORDER_BY_SELF && table->trail.count == 0;
        double share =
            population_fraction(&table->analysis->population, by_self ? cost.self : cost.total);
        screen_put(HEADING_ROW + 1 + (unsigned)i, tint_of_share(share), at == table->chosen,
                   strsep(&rest, "\n"));
    }
}

void top_view_draw(struct top_view *view, const char *notice)
{
    screen_clear();
    if (view->table.analysis) {
        draw_title(view->table.analysis);
        draw_status(view);
        draw_rows(view);
    } else {
        screen_put(TITLE_ROW, TINT_NONE, false, view->paused ? "[paused]" : "Waiting for samples");
    }
    screen_put(NOTICE_ROW, TINT_YELLOW, false, notice ?: "");
    if (screen_rows() > ROWS_AROUND_TABLE)
        screen_put(screen_rows() - 1, TINT_FAINT, false, KEY_HELP);
    screen_show();
}

static void take_key(struct top_view *view, int key)
{
    struct live_table *table = &view->table;
    if (key == 'q' || key == SCREEN_CLOSED)
        view->done = true;
    else if (key == 'p' || key == ' ')
        view->paused = !view->paused;
    else if (key == 's' || key == 't')
        live_table_sort(table, key == 's' ? ORDER_BY_SELF : ORDER_BY_TOTAL);
    else if (key == 'b')
        live_table_next_grouping(table);
    else if (key == SCREEN_UP || key == 'k')
        live_table_move(table, -1);
    else if (key == SCREEN_DOWN || key == 'j')
        live_table_move(table, 1);
    else if (key == SCREEN_PAGE_UP || key == SCREEN_PAGE_DOWN)
        live_table_move(table, (key == SCREEN_PAGE_UP ? -1 : 1) * (long)rows_that_fit());
    else if (key == SCREEN_FORWARD || key == 'l')
        live_table_open(table);
    else if (key == SCREEN_BACK || key == 'h')
        live_table_back(table);
}

bool top_view_take_keys(struct top_view *view)
{
    bool any = false;
    for (int key; !view->done && (key = screen_next_key()) != SCREEN_NO_KEY; any = true)
        take_key(view, key);
    return any;
}
