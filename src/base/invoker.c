#include "base/invoker.h"

#include <grp.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/capabilities.h"
#include "base/memory.h"
#include "base/text.h"

enum {
    MAX_GROUPS = 1024,
    PASSWD_ENTRY_SIZE = 4096
};

static bool id_from_environment(const char *name, uint64_t *id)
{
    const char *text = getenv(name);
    return text && parse_u64(text, id) && *id < UINT32_MAX;
}

struct invoker invoker_get(void)
{
    uint64_t uid;
    uint64_t gid;
    if (geteuid() == 0 && id_from_environment("SUDO_UID", &uid) &&
        id_from_environment("SUDO_GID", &gid) && uid != 0)
        return (struct invoker){.uid = (uid_t)uid, .gid = (gid_t)gid, .through_sudo = true};
    return (struct invoker){.uid = geteuid(), .gid = getegid()};
}

/** The C library's setgroups() would change every thread. */
static void set_thread_groups(const gid_t *groups, int count)
{
    syscall(SYS_setgroups, count, groups);
}

static void adopt_groups(struct invoker user)
{
    // Looked up once for each thread, since a lookup may ask a directory server.
    static _Thread_local gid_t groups[MAX_GROUPS];
    static _Thread_local int count;
    static _Thread_local uid_t looked_up; // root is never adopted
    if (looked_up != user.uid) {
        looked_up = user.uid;
        char strings[PASSWD_ENTRY_SIZE];
        struct passwd entry;
        struct passwd *found = NULL;
        getpwuid_r(user.uid, &entry, strings, sizeof(strings), &found);
        count = MAX_GROUPS;
        if (!found || getgrouplist(found->pw_name, user.gid, groups, &count) < 0)
            count = 0;
    }
    set_thread_groups(groups, count);
}

struct invoker_scope invoker_enter(void)
{
    struct invoker user = invoker_get();
    return user.through_sudo ? invoker_enter_as(user) : (struct invoker_scope){0};
}

struct invoker_scope invoker_enter_as(struct invoker user)
{
    bool inside_a_scope = setfsuid((uid_t)-1) != 0;
    if (inside_a_scope)
        return (struct invoker_scope){0};
    struct invoker_scope scope = {.entered = true, .saved_capabilities = capabilities_get()};
    int room = MAX(getgroups(0, NULL), 0);
    scope.saved_groups = xcalloc((size_t)room, sizeof(gid_t));
    scope.saved_group_count = room ? getgroups(room, scope.saved_groups) : 0;
    adopt_groups(user);
    scope.saved_gid = (gid_t)setfsgid(user.gid);
    scope.saved_uid = (uid_t)setfsuid(user.uid);
    // setfsuid() leaves CAP_SYS_PTRACE, which opens any process's files through /proc.
    capabilities_set(0);
    return scope;
}

void invoker_leave(struct invoker_scope *scope)
{
    if (!scope->entered)
        return;
    capabilities_set(scope->saved_capabilities);
    setfsuid(scope->saved_uid);
    setfsgid(scope->saved_gid);
    set_thread_groups(scope->saved_groups, scope->saved_group_count);
    free(scope->saved_groups);
    *scope = (struct invoker_scope){0};
}
