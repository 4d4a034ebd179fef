/** Loads, runs and unloads each library in turn; prints its address and the time that it took. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    for (int i = 2; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        double (*run)(double) = library ? dlsym(library, "run_plugin") : NULL;
        if (!run)
            return 1;
        printf("%p %f\n", (void *)run, run(strtod(argv[1], NULL)));
        dlclose(library);
    }
    return 0;
}
