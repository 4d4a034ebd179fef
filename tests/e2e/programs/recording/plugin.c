/** A library whose time goes to a function that it does not export, named by -DWORK=NAME. */
#include "../spin.h"

static double WORK(double seconds);

__attribute__((cold)) void idle_export(void)
{
}

NOINLINE static double WORK(double seconds)
{
    return spin(seconds);
}

double run_plugin(double seconds)
{
    volatile double spent = WORK(seconds);
    return spent;
}
