/* The part of inspect/trace/parameters.h that is about system calls. */
#include "inspect/trace/parameters.h"

#include "base/text.h"
#include "inspect/trace/registers_x86_64.h"

/** Each starts with its type: `i` for an int, `l` for a long, `s` for a string, `-` for another. */
struct signature {
    const char *calls; // each between spaces
    const char *parameters[ARGUMENT_REGISTER_COUNT];
};

static const struct signature SIGNATURES[] = {
    {" read write getdents64 ", {"ifd", "-", "lcount"}},
    {" pread64 pwrite64 ", {"ifd", "-", "lcount", "loffset"}},
    {" readv writev ", {"ifd", "-", "icount"}},
    {" sendto recvfrom ", {"ifd", "-", "llength", "iflags"}},
    {" sendmsg recvmsg ", {"ifd", "-", "iflags"}},
    {" close fsync fdatasync fstat fstatfs dup accept accept4 connect bind listen ", {"ifd"}},
    {" lseek ", {"ifd", "loffset", "iwhence"}},
    {" ioctl fcntl flock ", {"ifd", "icommand"}},
    {" open ", {"spath", "iflags"}},
    {" openat ", {"idirfd", "spath", "iflags"}},
    {" stat lstat statfs access unlink mkdir rmdir chdir chmod readlink execve ", {"spath"}},
    {" newfstatat statx faccessat faccessat2 unlinkat mkdirat readlinkat openat2 ",
     {"idirfd", "spath"}},
    {" rename link symlink ", {"sfrom", "sto"}},
    {" renameat renameat2 linkat ", {"-", "sfrom", "-", "sto"}},
    {" mmap ", {"-", "llength", "iprotection", "iflags", "ifd"}},
    {" munmap ", {"-", "llength"}},
    {" mprotect ", {"-", "llength", "iprotection"}},
    {" madvise ", {"-", "llength", "iadvice"}},
    {" futex ", {"laddress", "ioperation"}},
    {" poll ", {"-", "icount", "itimeout"}},
    {" epoll_wait epoll_pwait ", {"ifd", "-", "icount", "itimeout"}},
    {" socket ", {"idomain", "itype", "iprotocol"}},
    {" kill ", {"ipid", "isignal"}},
    {" clock_gettime clock_nanosleep ", {"iclock"}},
    {" exit exit_group ", {"istatus"}},
    {" getpid getppid gettid getuid geteuid getgid getegid sched_yield nanosleep pause fork vfork "
     "sync rt_sigreturn ",
     {NULL}},
};

static void add_typed(const struct signature *signature, parameter_vec *parameters)
{
    for (unsigned index = 0; index < ARGUMENT_REGISTER_COUNT; index++) {
        const char *word = signature->parameters[index];
        if (!word || word[0] == '-')
            continue;
        struct ebpf_argument place = {
            .kind = word[0] == 's' ? EBPF_ARGUMENT_TEXT : EBPF_ARGUMENT_INTEGER,
            .size = word[0] == 'i' ? sizeof(int32_t) : sizeof(int64_t),
            .reg = trace_syscall_register(index),
        };
        VEC_PUSH(parameters, (struct parameter){word + 1, index + 1, place, .is_signed = true});
    }
}

void parameters_of_syscall(const char *name, parameter_vec *parameters)
{
    CLEANUP(free_p) char *word = xasprintf(" %s ", name);
    for (size_t i = 0; i < ARRAY_SIZE(SIGNATURES); i++) {
        if (strstr(SIGNATURES[i].calls, word)) {
            add_typed(&SIGNATURES[i], parameters);
            return;
        }
    }
    parameters_untyped(parameters); // the first three registers are those of a call
}
