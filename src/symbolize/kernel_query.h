/*
 * Asks the kernel for the function at one address, through a few instructions of eBPF. Reading all
 * of /proc/kallsyms instead takes longer than the rest of a short recording, and more memory.
 */
#pragma once

#include "base/interner.h"
#include "symbolize/symtab.h"

struct kernel_query;

/** NULL without the privilege, or before Linux 5.13. */
struct kernel_query *kernel_query_create(void);
void kernel_query_destroy(struct kernel_query *query);

/** False if no function covers `address`. The name lives as long as the query. */
bool kernel_query_find(struct kernel_query *query, uint64_t address, struct symbol *symbol);

/** The same, given the kernel's answer for `address`. The name is kept in `names`. */
bool kernel_query_parse(const char *answer, uint64_t address, struct interner *names,
                        struct symbol *symbol);
