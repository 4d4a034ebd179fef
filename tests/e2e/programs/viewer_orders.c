/**
 * A small order service with something for every view: named threads, inlined code, recursion,
 * library calls, a contended lock, sleeps, a heap that grows and shrinks, and labels.
 * The argument is the CPU time that each order spends on tax, in milliseconds.
 */
#include <pthread.h>
#include <sonde.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "spin.h"

enum {
    ORDERS = 20,
    ITEMS = 20000,
    RECEIPT_SIZE = 1 << 20,
    PAUSE_US = 8000,
    RULE_DEPTH = 5,
};

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;
static double tax_seconds;
static volatile double sink;

ALWAYS_INLINE void add_tax(void)
{
    sink += spin(tax_seconds); // the tax line
}

NOINLINE static void apply_rules(int depth)
{
    if (depth > 0)
        apply_rules(depth - 1);
    sink += spin(0.0005);
}

NOINLINE static void price_order(void)
{
    add_tax();
    apply_rules(RULE_DEPTH);
    sink += 1;
}

static int compare_items(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

NOINLINE static void sort_items(void)
{
    int *items = malloc(ITEMS * sizeof *items);
    for (unsigned i = 0; i < ITEMS; i++)
        items[i] = (int)(i * 2654435761U % ITEMS);
    qsort(items, ITEMS, sizeof *items, compare_items);
    sink += items[1];
    free(items);
}

NOINLINE static char *print_receipt(void)
{
    char *receipt = malloc(RECEIPT_SIZE);
    memset(receipt, '-', RECEIPT_SIZE);
    pthread_mutex_lock(&ledger);
    sink += spin(0.003);
    pthread_mutex_unlock(&ledger);
    return receipt;
}

NOINLINE static void *serve(void *name)
{
    prctl(PR_SET_NAME, name);
    char *receipts[ORDERS];
    for (int order = 0; order < ORDERS; order++) {
        sonde_set_label("request", "checkout");
        price_order();
        receipts[order] = print_receipt();
        sonde_set_label("request", "browse");
        sort_items();
        usleep(PAUSE_US);
    }
    for (int order = 0; order < ORDERS; order++)
        free(receipts[order]);
    return NULL;
}

NOINLINE static void load_catalogue(void)
{
    sink += spin(0.1);
}

int main(int argc, char **argv)
{
    tax_seconds = (argc > 1 ? strtod(argv[1], NULL) : 4) / 1000;
    load_catalogue();
    char *names[] = {"till-1", "till-2"};
    pthread_t tills[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&tills[i], NULL, serve, names[i]);
    for (int i = 0; i < 2; i++)
        pthread_join(tills[i], NULL);
    return 0;
}
