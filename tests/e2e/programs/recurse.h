/** A stack of any depth, above the at_the_bottom() that the program defines. */
#pragma once

#include "spin.h"

#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

static void at_the_bottom(void);

NOINLINE static void recurse(long depth)
{
    if (depth > 1)
        recurse(depth - 1);
    else
        at_the_bottom();
    KEEP(depth);
}
