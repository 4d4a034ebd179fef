/** main > middle > leaf > helper > spin, where the last two are inlined. */
#include "../spin.h"

#ifndef SECONDS
#define SECONDS 0.1
#endif

// Makes the call before it no tail call.
#define STAY __asm__ volatile("")

double library_entry(double seconds) __attribute__((weak));

ALWAYS_INLINE void helper(void)
{
    spin(SECONDS);
}

static NOINLINE void leaf(void)
{
    helper();
}

NOINLINE void middle(void)
{
    leaf();
    if (library_entry)
        library_entry(SECONDS);
    STAY;
}

int main(void)
{
    middle();
    return 0;
}
