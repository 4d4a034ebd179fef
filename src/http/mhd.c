#include "http/mhd.h"

#include <dlfcn.h>
#include <stdbool.h>

struct error *microhttpd_load(struct microhttpd *mhd)
{
    void *library = dlopen("libmicrohttpd.so.12", RTLD_NOW | RTLD_NODELETE);
    bool found = library;
#define LOOK_UP(name) found = found && (mhd->name = dlsym(library, "MHD_" #name)) != NULL;
    MICROHTTPD_FUNCTIONS(LOOK_UP)
    if (found)
        return NULL;
    return error_hint(error_new(ERROR_UNSUPPORTED, "cannot load libmicrohttpd"),
                      "install libmicrohttpd12");
}
