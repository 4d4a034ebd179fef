// A function with an inlined part, a called part and a cold part. Prints the time of each.
#include <stdio.h>
#include <stdlib.h>

#include "spin.h"

static NOINLINE __attribute__((cold)) void note_rare_case(void)
{
    __asm__ volatile("");
}

static NOINLINE double called_part(double seconds)
{
    return spin(seconds);
}

ALWAYS_INLINE double inlined_part(double seconds)
{
    return spin(seconds); // line: inside
}

NOINLINE void host(double seconds, int rare)
{
    double inlined = inlined_part(seconds / 2); // line: inlined
    double called = called_part(seconds / 4);   // line: called
    double cold = 0;
    if (__builtin_expect(rare, 0)) {
        note_rare_case();
        cold = spin(seconds / 4); // line: cold
    }
    printf("%f %f %f\n", inlined, called, cold);
}

int main(int argc, char **argv)
{
    host(argc > 1 ? strtod(argv[1], NULL) : 0.6, argc > 0);
    return 0;
}
