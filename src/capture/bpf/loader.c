#include "capture/bpf/loader.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/output_file.h"
#include "capture/privilege.h"

#define KERNEL_TYPES_PATH "/sys/kernel/btf/vmlinux"

// The ring grows with the CPUs that fill it.
#define MAX_RING_SIZE (64 * MIB)
#define RING_SIZE_PER_CPU (512 * KIB)

DEFINE_CLEANUP(bpf_object__close, struct bpf_object *)

static struct error *check_capabilities(void)
{
    if (privilege_has_capability(CAP_SYS_ADMIN) ||
        (privilege_has_capability(CAP_BPF) && privilege_has_capability(CAP_PERFMON)))
        return NULL;
    return error_hint(error_new(ERROR_UNSUPPORTED,
                                "eBPF needs root, or the capabilities CAP_BPF and CAP_PERFMON"),
                      "%s",
                      geteuid() ? "use sudo" : "in Docker, add --cap-add BPF --cap-add PERFMON");
}

/** The kernel rejects an unknown command as invalid: any other answer is not its own. */
static struct error *check_system_call(void)
{
    const int unknown_command = INT16_MAX; // higher bits are flags
    if (syscall(SYS_bpf, unknown_command, NULL, 0) == 0 || errno == EINVAL)
        return NULL;
    if (privilege_has_seccomp_filter())
        return error_hint(error_new(ERROR_UNSUPPORTED, "a seccomp filter blocks the bpf call"),
                          "in Docker, run the container with --cap-add BPF --cap-add PERFMON, or "
                          "with --security-opt seccomp=unconfined");
    return error_errno(errno, "this kernel offers no eBPF");
}

struct error *ebpf_check_machine(void)
{
    TRY(check_capabilities());
    TRY(check_system_call());
    if (access(KERNEL_TYPES_PATH, R_OK) == 0)
        return NULL;
    return error_hint(error_errno(errno, "cannot read the kernel's types in " KERNEL_TYPES_PATH),
                      "mount /sys, or use a kernel built with CONFIG_DEBUG_INFO_BTF");
}

static struct error *explain_failure(int error_number)
{
    if (error_number == EPERM)
        return error_hint(error_errno(error_number, "the kernel refuses to load eBPF programs"),
                          "a user namespace, kernel lockdown or a security module forbids them");
    if (error_number == ENOMEM)
        return error_hint(error_errno(error_number, "cannot make the eBPF maps"),
                          "raise the memory limit of Sonde's cgroup");
    if (error_number == EMFILE)
        return error_hint(error_errno(error_number, "cannot make the eBPF maps"),
                          "raise the limit with ulimit -n");
    return error_hint(error_errno(error_number, "the kernel's verifier rejects the eBPF programs"),
                      "they need Linux 5.17 or later; SONDE_BPF_LOG=FILE saves the verifier's log");
}

// libbpf's callback has no context. NULL except during a load.
static _Thread_local struct buffer *load_log;

static int keep_message(enum libbpf_print_level level, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

static int keep_message(enum libbpf_print_level level, const char *format, va_list arguments)
{
    if (load_log && level != LIBBPF_DEBUG) {
        CLEANUP(free_p) char *text = xvasprintf(format, arguments);
        buffer_append_text(load_log, text);
    }
    return 0;
}

static struct error *save_log(const char *path, struct buffer *log)
{
    CLEANUP(output_file_destroy_p) struct output_file *file = NULL;
    TRY(output_file_create(path, &file));
    fputs(buffer_text(log), output_file_stream(file));
    return output_file_commit(file);
}

static struct error *load_programs(struct bpf_object *object)
{
    CLEANUP(buffer_deinit) struct buffer log = {0};
    load_log = &log;
    int result = bpf_object__load(object);
    load_log = NULL;
    if (result == 0)
        return NULL;
    const char *path = secure_getenv("SONDE_BPF_LOG");
    if (path && *path)
        TRY(error_wrap(save_log(path, &log), "the eBPF programs do not load, and SONDE_BPF_LOG "
                                             "is refused"));
    return explain_failure(-result);
}

static void size_maps(const struct bpf_object *object, const struct ebpf_image *image)
{
    size_t cpu_count = (size_t)MAX(libbpf_num_possible_cpus(), 1);
    size_t ring_size = image->min_ring_size;
    while (ring_size < MAX_RING_SIZE && ring_size < cpu_count * RING_SIZE_PER_CPU)
        ring_size *= 2;
    bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "records"), (uint32_t)ring_size);
    bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "scratches"),
                             (uint32_t)cpu_count * image->slots_per_cpu);
}

static void select_programs(const struct bpf_object *object, const string_vec *names)
{
    struct bpf_program *program;
    bpf_object__for_each_program(program, object)
    {
        bool is_wanted = false;
        VEC_EACH (name, names)
            is_wanted |= strcmp(*name, bpf_program__name(program)) == 0;
        bpf_program__set_autoload(program, is_wanted);
    }
}

struct error *ebpf_load(const struct ebpf_image *image, const string_vec *programs,
                        struct bpf_object **out)
{
    TRY(ebpf_check_machine());
    libbpf_set_strict_mode(LIBBPF_STRICT_ALL);
    libbpf_set_print(keep_message);
    struct bpf_object_open_opts options = {.sz = sizeof(options), .object_name = "sonde"};
    CLEANUP(bpf_object__close_p)
    struct bpf_object *object = bpf_object__open_mem(image->bytes, image->size, &options);
    if (!object)
        return error_errno(errno, "cannot open the eBPF programs");
    size_maps(object, image);
    select_programs(object, programs);
    if (image->adjust)
        image->adjust(object, image->context);
    TRY(load_programs(object));
    *out = TAKE(object);
    return NULL;
}

int ebpf_map_fd(const struct bpf_object *object, const char *name)
{
    return bpf_object__find_map_fd_by_name(object, name);
}

int ebpf_program_fd(const struct bpf_object *object, const char *name)
{
    return bpf_program__fd(bpf_object__find_program_by_name(object, name));
}

struct error *ebpf_map_memory(const struct bpf_object *object, const char *name, size_t size,
                              void **out)
{
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, ebpf_map_fd(object, name), 0);
    if (memory == MAP_FAILED)
        return error_errno(errno, "cannot map the eBPF array %s", name);
    *out = memory;
    return NULL;
}
