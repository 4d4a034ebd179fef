/* The kernel's store of compiled rules, a page of code at a time. The oldest pages make room. */
#pragma once

#include "base/error.h"
#include "unwind/table.h"

struct bpf_object;
struct rule_pages;

MUST_USE struct error *rule_pages_create(const struct bpf_object *object, struct rule_pages **out);
void rule_pages_destroy(struct rule_pages *pages);

/** Makes sure that the kernel has the rules at and around an ELF address of a module. */
void rule_pages_load(struct rule_pages *pages, uint32_t module, const struct unwind_table *table,
                     uint64_t address);
