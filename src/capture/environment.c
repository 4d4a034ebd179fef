#include "capture/environment.h"

#include <string.h>
#include <unistd.h>

#include "base/vec.h"

struct environment {
    VEC(char *) entries; // "NAME=VALUE", ending in NULL
};

struct environment *environment_create(void)
{
    struct environment *environment = xcalloc(1, sizeof(*environment));
    for (char **entry = environ; *entry; entry++)
        VEC_PUSH(&environment->entries, xstrdup(*entry));
    VEC_PUSH(&environment->entries, NULL);
    return environment;
}

void environment_destroy(struct environment *environment)
{
    if (!environment)
        return;
    VEC_EACH (entry, &environment->entries)
        free(*entry);
    vec_deinit(&environment->entries);
    free(environment);
}

/** The entry of `name`, or the final NULL. */
static char **find_entry(const struct environment *environment, const char *name)
{
    size_t length = strlen(name);
    char **entry = environment->entries.items;
    while (*entry && (strncmp(*entry, name, length) != 0 || (*entry)[length] != '='))
        entry++;
    return entry;
}

const char *environment_get(const struct environment *environment, const char *name)
{
    const char *entry = *find_entry(environment, name);
    return entry ? entry + strlen(name) + 1 : NULL;
}

void environment_set(struct environment *environment, const char *name, const char *value)
{
    char **entry = find_entry(environment, name);
    char *old = *entry;
    *entry = xasprintf("%s=%s", name, value);
    if (!old)
        VEC_PUSH(&environment->entries, NULL);
    free(old);
}

void environment_exec(const struct environment *environment, const char *program, char *const *argv)
{
    // Unlike execve(), this hands a script without "#!" to the shell, as shells do.
    execvpe(program, argv, environment->entries.items);
}
