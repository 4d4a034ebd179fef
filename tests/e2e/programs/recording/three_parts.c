/** Parts that take 20, 30 and 50% of the CPU time, one of them inlined. Prints what each took. */
#include <stdio.h>
#include <stdlib.h>

#include "../spin.h"

NOINLINE static double small_part(double seconds)
{
    return spin(0.2 * seconds);
}

ALWAYS_INLINE double inlined_part(double seconds)
{
    return spin(0.3 * seconds);
}

NOINLINE static double large_part(double seconds)
{
    return spin(0.5 * seconds);
}

int main(int argc, char **argv)
{
    double seconds = argc > 1 ? strtod(argv[1], NULL) : 1;
    printf("small_part %f\n", small_part(seconds));
    printf("inlined_part %f\n", inlined_part(seconds));
    printf("large_part %f\n", large_part(seconds));
    return 0;
}
