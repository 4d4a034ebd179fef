/* Recognises the rows of call frame information that a compact rule can stand for. */
#pragma once

#include "unwind/program.h"

/** The rule for the program's current row; UNWIND_RULE_COMPLEX if none says the same. */
struct unwind_rule cfi_compact(const struct cfi_program *program);
