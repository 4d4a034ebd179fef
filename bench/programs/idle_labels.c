/* Prints the nanoseconds that setting a label takes. */
#include <sonde.h>
#include <stdio.h>
#include <time.h>

enum {
    CALLS = 20000000,
};

int main(void)
{
    clock_t start = clock();
    for (int i = 0; i < CALLS; i++)
        sonde_set_label("request", "search");
    printf("result %f\n", (double)(clock() - start) / CLOCKS_PER_SEC * 1e9 / CALLS);
    return 0;
}
