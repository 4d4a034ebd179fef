#include "base/invoker.h"

#include <grp.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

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
    static _Thread_local int count = -1;
    if (count < 0) {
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
    bool inside_a_scope = user.through_sudo && (uid_t)setfsuid((uid_t)-1) == user.uid;
    if (!user.through_sudo || inside_a_scope)
        return (struct invoker_scope){0};
    struct invoker_scope scope = {.entered = true};
    int room = MAX(getgroups(0, NULL), 0);
    scope.saved_groups = xcalloc((size_t)room, sizeof(gid_t));
    scope.saved_group_count = room ? getgroups(room, scope.saved_groups) : 0;
    adopt_groups(user);
    scope.saved_gid = (gid_t)setfsgid(user.gid);
    scope.saved_uid = (uid_t)setfsuid(user.uid);
    return scope;
}

void invoker_leave(struct invoker_scope *scope)
{
    if (!scope->entered)
        return;
    setfsuid(scope->saved_uid);
    setfsgid(scope->saved_gid);
    set_thread_groups(scope->saved_groups, scope->saved_group_count);
    free(scope->saved_groups);
    *scope = (struct invoker_scope){0};
}
