/** Repeats one call needlessly, beside idle threads, and prints the share of time that it took. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "spin.h"

static NOINLINE double look_up(const char *key, int limit)
{
    return *key ? spin(limit * 1e-3) : 0;
}

static NOINLINE double render(int page)
{
    // Of varying length, so that the loop cannot fall into step with the scheduler's tick.
    return page >= 0 ? spin(drand48() * 0.002) : 0;
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pthread_t thread;
    for (int i = 0; i < 8; i++)
        pthread_create(&thread, NULL, idle, NULL);
    double seconds = argc > 1 ? strtod(argv[1], NULL) : 1, repeated = 0, rest = 0;
    for (int page = 0; repeated + rest < seconds; page++) {
        repeated += look_up("s3cret-colour", 3); // line: repeated
        rest += render(page);
    }
    printf("%f\n", repeated / (repeated + rest));
    return 7;
}
