/* Usage: fleet_service [SECONDS]. With SECONDS, waits for a line and then works that long. */
#include <stdio.h>
#include <stdlib.h>

#include "spin.h"

ALWAYS_INLINE double parse_header(double seconds)
{
    return spin(seconds);
}

NOINLINE static double handle_request(void)
{
    return parse_header(0.003);
}

NOINLINE static double write_log(void)
{
    return spin(0.001);
}

int main(int argc, char **argv)
{
    double seconds = argc > 1 ? strtod(argv[1], NULL) : 1e9;
    if (argc > 1)
        getchar();
    double handling = 0;
    double logging = 0;
    while (handling + logging < seconds) {
        handling += handle_request();
        logging += write_log();
    }
    printf("%f\n", handling / (handling + logging));
    return 0;
}
