/** Once stripped, the busy function follows an idle one that still has a name. */
#include "../spin.h"

int library_idle(int number)
{
    return number + 1;
}

static NOINLINE double library_leaf(double seconds)
{
    return spin(seconds);
}

double library_entry(double seconds)
{
    return library_leaf(seconds) + 1;
}

int library_other(int number)
{
    return number + 2;
}
