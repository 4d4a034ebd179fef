#include "fleet/agent/agent.h"

#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "capture/cgroup.h"
#include "cli/messages.h"
#include "cli/remote.h"
#include "cli/stop_signals.h"

#define DEFAULT_FREQUENCY_HZ 99
#define MAX_FREQUENCY_HZ 10000
#define DEFAULT_INTERVAL_NS (10 * NS_PER_SECOND)
#define MIN_INTERVAL_NS (100 * NS_PER_MS)
#define MAX_INTERVAL_NS (600 * NS_PER_SECOND)
#define DEFAULT_SPOOL_SIZE (256 * MIB)
#define SYSTEM_STATE_DIRECTORY "/var/lib"

static const struct cli_option target_options[] = {
    {"pid", 'p', "PID[,PID...]", "Only these processes and what they start; ends when they have"},
    {"cgroup", 0, "PATH", "Only this cgroup and those below it; may repeat"},
    {"name", 0, "GLOB", "Only the programs of this name, whenever they run; may repeat"},
    {0},
};

static const struct cli_option agent_options[] = {
    {"label", 0, "KEY=VALUE", "Give every sample this label, such as service=shop; may repeat"},
    {"interval", 0, "DURATION", "Send this often (10s)"},
    {"frequency", 'F', "HZ", "Samples for each second of CPU time (99)"},
    {"wall", 0, NULL, "Measure the time that threads wait, too"},
    {"engine", 0, "ENGINE", "How to sample (auto)", .choices = "auto|bpf|perf|ptrace"},
    {"spool", 0, "DIR",
     "Keep unsent profiles here (under /var/lib/sonde for root, else ~/.local/state/sonde)"},
    {"spool-size", 0, "SIZE", "Drop the oldest unsent profiles past this size (256M)"},
    {0},
};

/** The options, and what they borrow from. */
struct setup {
    struct agent_options options;
    u32_vec pids;
    struct arena text;
    struct remote remote;
};

static void setup_deinit(struct setup *setup)
{
    vec_deinit(&setup->options.names);
    vec_deinit(&setup->options.cgroups);
    vec_deinit(&setup->options.labels);
    spool_destroy(setup->options.spool);
    close_p(&setup->options.stop_fd);
    vec_deinit(&setup->pids);
    arena_deinit(&setup->text);
    remote_deinit(&setup->remote);
}

static void say(const char *text)
{
    cli_note("%s", text);
}

static struct error *parse_labels(const struct args *args, struct setup *setup)
{
    label_vec *labels = &setup->options.labels;
    char *host = arena_alloc(&setup->text, HOST_NAME_MAX + 1);
    gethostname(host, HOST_NAME_MAX);
    labels_set(labels, LABEL_HOST, host);
    CLEANUP(vec_deinit) string_vec given = {0};
    args_all(args, "label", &given);
    VEC_EACH (text, &given) {
        const char *equals = strchr(*text, '=');
        if (!equals)
            return error_new(ERROR_USAGE, "--label takes KEY=VALUE, not '%s'", *text);
        labels_set(labels, arena_copy_text(&setup->text, *text, (size_t)(equals - *text)),
                   equals + 1);
    }
    if (labels->count > MAX_AGENT_LABELS)
        return error_new(ERROR_LIMIT, "an agent has more than %d labels", MAX_AGENT_LABELS);
    return labels_check(labels);
}

static bool is_cgroup_v2(const char *folder)
{
    struct statfs status;
    return statfs(folder, &status) == 0 && status.f_type == CGROUP2_SUPER_MAGIC;
}

/** Adds the path that /proc/PID/cgroup shows for the members of the cgroup in `folder`. */
static struct error *add_cgroup_filter(const char *folder, struct setup *setup)
{
    CLEANUP(free_p) char *path = realpath(folder, NULL);
    if (!path || !is_cgroup_v2(path))
        return error_hint(error_new(ERROR_USAGE, "%s is not in the cgroup v2 hierarchy", folder),
                          "with cgroup v1, give --cgroup only once");
    CLEANUP(free_p) char *root = xstrdup(path);
    size_t root_length = strlen(root);
    for (char *slash; (slash = strrchr(root, '/')); root_length = (size_t)(slash - root)) {
        *slash = '\0';
        if (!is_cgroup_v2(root))
            break;
    }
    VEC_PUSH(&setup->options.cgroups,
             arena_copy_text(&setup->text, path + root_length, strlen(path + root_length)));
    return NULL;
}

static struct error *parse_target(const struct args *args, struct setup *setup)
{
    struct capture_target *target = &setup->options.session.capture.target;
    CLEANUP(vec_deinit) string_vec cgroups = {0};
    args_all(args, "cgroup", &cgroups);
    args_all(args, "name", &setup->options.names);
    TRY(args_pids(args, "pid", &setup->pids));
    if (setup->pids.count && cgroups.count)
        return error_new(ERROR_USAGE, "choose one of -p and --cgroup");
    *target = (struct capture_target){.kind = setup->pids.count ? TARGET_PROCESSES : TARGET_SYSTEM,
                                      .pids = (const pid_t *)setup->pids.items,
                                      .pid_count = setup->pids.count};
    VEC_EACH (name, &cgroups) {
        CLEANUP(free_p) char *folder = NULL;
        TRY(cgroup_find(*name, &folder));
        if (cgroups.count > 1) {
            TRY(add_cgroup_filter(folder, setup));
        } else {
            target->kind = TARGET_CGROUP;
            target->cgroup_path = arena_copy_text(&setup->text, folder, strlen(folder));
        }
    }
    return NULL;
}

static struct error *parse_sampling(const struct args *args, struct agent_options *options)
{
    uint64_t frequency_hz = DEFAULT_FREQUENCY_HZ;
    TRY(args_number(args, "frequency", 1, MAX_FREQUENCY_HZ, &frequency_hz));
    options->interval_ns = DEFAULT_INTERVAL_NS;
    TRY(args_duration(args, "interval", &options->interval_ns));
    if (options->interval_ns < MIN_INTERVAL_NS || options->interval_ns > MAX_INTERVAL_NS)
        return error_new(ERROR_USAGE, "--interval takes 100ms to 10m");
    options->session = (struct session_options){
        .capture = {.frequency_hz = (uint32_t)frequency_hz, .wall = args_has(args, "wall")},
        .engine = args_text(args, "engine", NULL),
        .debug = {.no_download = true, .no_lines = true, .no_cache = true},
        .notice = say,
    };
    return NULL;
}

/** One for each server, so that what was meant for one never reaches another. */
static char *default_spool(const struct remote *remote)
{
    uint64_t server = hash_bytes(remote->name, strlen(remote->name));
    const char *state = geteuid() ? env_setting("XDG_STATE_HOME") : SYSTEM_STATE_DIRECTORY;
    if (state)
        return xasprintf("%s/sonde/spool-%016" PRIx64, state, server);
    return xasprintf("%s/.local/state/sonde/spool-%016" PRIx64, getenv("HOME") ?: "", server);
}

static struct error *open_spool(const struct args *args, struct setup *setup)
{
    uint64_t size = DEFAULT_SPOOL_SIZE;
    TRY(args_size(args, "spool-size", &size));
    if (args_has(args, "spool"))
        return spool_open(args_text(args, "spool", NULL), size, &setup->options.spool);
    CLEANUP(free_p) char *directory = default_spool(&setup->remote);
    CLEANUP(error_destroy_p) struct error *err = spool_open(directory, size, &setup->options.spool);
    if (!err)
        return NULL;
    cli_warn("%s; unsent profiles will wait in memory unless you give --spool DIR", err->message);
    return spool_open(NULL, size, &setup->options.spool);
}

static struct error *run_agent(struct args *args)
{
    CLEANUP(setup_deinit) struct setup setup = {.options.stop_fd = -1};
    setup.options.remote = &setup.remote;
    TRY(args_expect_operands(args, 0, 0));
    TRY(stop_signals_open(&setup.options.stop_fd));
    TRY(remote_from_args(args, &setup.remote));
    TRY(parse_labels(args, &setup));
    TRY(parse_sampling(args, &setup.options));
    TRY(parse_target(args, &setup));
    TRY(open_spool(args, &setup));
    TRY(agent_run(&setup.options));

    size_t lost = spool_save(setup.options.spool);
    size_t kept = spool_count(setup.options.spool) - lost;
    if (kept)
        cli_note("unsent profiles in the spool, for the next start: %zu", kept);
    return lost ? error_new(ERROR_SYSTEM, "profiles that could be neither sent nor spooled: %zu",
                            lost)
                : NULL;
}

const struct command agent_command = {
    .name = "agent",
    .summary = "Profile this machine all the time, and send the samples to a server",
    .usage = "--server URL [OPTIONS]",
    .description =
        "Samples every process, or those chosen, and labels the samples with their host, "
        "service, executable, systemd unit, container, pod and thread labels. The host needs no "
        "debug information: the server adds lines and inlined functions by build ID.\n\n"
        "While the server is away, profiles wait in the spool. SIGTERM sends what is left.",
    .examples = "sudo sonde agent --server https://sonde.example.com --token-file write.token\n"
                "sonde agent --server http://localhost:4040 -p 1234 --label service=shop",
    .groups = {{"Server", remote_options},
               {"What to sample", target_options},
               {"Options", agent_options}},
    .run = run_agent,
};
