/**
 * `deny CALL... -- COMMAND...` runs a command under a seccomp filter that refuses those system
 * calls, as a container's does. "paranoid" refuses perf events in the way that the sysctl does.
 */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/** A call whose first argument is 0 is let through if `spare_null`. */
static int deny(unsigned number, unsigned error, unsigned char spare_null)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, spare_null, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof(filter) / sizeof(filter[0]), filter};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

static int deny_named(const char *name)
{
    static const struct {
        const char *name;
        unsigned number;
    } calls[] = {{"perf_event_open", SYS_perf_event_open},
                 {"bpf", SYS_bpf},
                 {"ptrace", SYS_ptrace},
                 {"process_vm_readv", SYS_process_vm_readv},
                 {"pidfd_open", SYS_pidfd_open}};
    for (size_t i = 0; i < sizeof(calls) / sizeof(calls[0]); i++)
        if (strcmp(name, calls[i].name) == 0)
            return deny(calls[i].number, EPERM, 0);
    if (strcmp(name, "verifier") == 0) // maps can be made, but no program is accepted
        return deny(SYS_bpf, EINVAL, 1);
    return strcmp(name, "paranoid") == 0 ? deny(SYS_perf_event_open, EACCES, 1) : -1;
}

int main(int argc, char **argv)
{
    int at = 1;
    for (; at < argc && strcmp(argv[at], "--") != 0; at++)
        if (deny_named(argv[at]) != 0)
            return 99;
    if (at + 1 < argc)
        execvp(argv[at + 1], argv + at + 1);
    perror("deny");
    return 99;
}
