#include <linux/capability.h>
#include <sched.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/perf/open.h"
#include "capture/privilege.h"
#include "capture/procfs.h"
#include "cli/command.h"
#include "cli/pager.h"
#include "record/engine_choice.h"
#include "report/json_values.h"

#define OWN_PROGRAM "/proc/self/exe"

enum {
    PROBE_FREQUENCY_HZ = 999,
    YAMA_NO_ATTACH = 3,
};

struct finding {
    const char *name;
    const char *gives;
    struct error *obstacle; // NULL if it is usable
    char *note;             // a limit on what is usable, or NULL
};

typedef VEC(struct finding) finding_vec;

static const struct cli_option doctor_options[] = {
    {"json", 0, NULL, "Print the findings as JSON"},
    {0},
};

static void findings_deinit(finding_vec *findings)
{
    VEC_EACH (finding, findings) {
        error_destroy(finding->obstacle);
        free(finding->note);
    }
    vec_deinit(findings);
}

/** Attaches for real, to a command that is never let start. */
static struct error *probe(const struct engine *engine, const char *event, bool *user_only)
{
    static char *const command[] = {"sonde", NULL};
    struct session_options options = {
        .capture = {.target = {TARGET_COMMAND, .program = OWN_PROGRAM},
                    .frequency_hz = PROBE_FREQUENCY_HZ,
                    .events = &event,
                    .event_count = event != NULL,
                    .command_uid = geteuid(),
                    .command_gid = getegid()},
        .command = command,
    };
    CLEANUP(attachment_deinit) struct attachment attachment = {0};
    TRY(engine_choice_try(engine, &options, &attachment));
    *user_only = capture_sources(attachment.capture)->items[0]->user_only;
    return NULL;
}

static void examine_engines(finding_vec *findings)
{
    for (const struct engine *engine = engines; engine->name; engine++) {
        bool user_only = false;
        struct finding finding = {engine->name, engine->gives, probe(engine, NULL, &user_only)};
        if (!finding.obstacle && user_only)
            finding.note = xstrdup("time in the kernel is left out; sudo, or `sudo sysctl "
                                   "kernel.perf_event_paranoid=1`, would add it");
        else if (!finding.obstacle && engine->caveat)
            finding.note = xstrdup(engine->caveat);
        VEC_PUSH(findings, finding);
    }
}

static struct error *examine_tracing(void)
{
    long scope = 0;
    proc_sysctl("kernel/yama/ptrace_scope", &scope);
    if (!scope || (scope < YAMA_NO_ATTACH && privilege_has_capability(CAP_SYS_PTRACE)))
        return NULL;
    return error_hint(error_new(ERROR_UNSUPPORTED, "kernel.yama.ptrace_scope is %ld", scope),
                      scope == YAMA_NO_ATTACH
                          ? "that lasts until the machine is restarted"
                          : "use sudo, or allow it with: sudo sysctl kernel.yama.ptrace_scope=0");
}

static struct error *examine_whole_system(void)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE, .size = sizeof(attr), .disabled = 1, .exclude_kernel = 1};
    CLEANUP(close_p) int fd = perf_open(&attr, -1, sched_getcpu(), 0);
    return fd >= 0 ? NULL : perf_explain(errno, &(struct capture_target){TARGET_SYSTEM});
}

static void examine_features(finding_vec *findings)
{
    bool user_only;
    VEC_PUSH(findings,
             (struct finding){"system", "recording with -a and --cgroup", examine_whole_system()});
    VEC_PUSH(findings, (struct finding){"counters", "hardware events, such as -e cycles",
                                        probe(engine_find("perf"), "cycles", &user_only)});
    VEC_PUSH(findings,
             (struct finding){"attach", "tracing a running process, for ptrace, stacks and pause",
                              examine_tracing()});
}

static const char *best_engine(const finding_vec *found)
{
    VEC_EACH (finding, found)
        if (!finding->obstacle)
            return finding->name;
    return NULL;
}

static void print_findings(const struct terminal *terminal, const char *title,
                           const finding_vec *findings)
{
    static const char indent[] = "            ";
    terminal_line(terminal, TINT_BOLD, "%s", title);
    VEC_EACH (finding, findings) {
        const struct error *obstacle = finding->obstacle;
        CLEANUP(free_p) char *lead = xasprintf("  %-10s", finding->name);
        CLEANUP(free_p)
        char *verdict = obstacle ? xasprintf("not usable: %s", obstacle->message)
                                 : xasprintf("usable: %s", finding->gives);
        terminal_paragraph(terminal, obstacle ? TINT_YELLOW : TINT_GREEN, lead, verdict);
        const char *more = obstacle ? obstacle->hint : finding->note;
        if (more)
            terminal_paragraph(terminal, TINT_NONE, indent, more);
    }
    terminal_blank_line(terminal);
}

static json_t *findings_as_json(const finding_vec *findings)
{
    json_t *list = json_array();
    VEC_EACH (finding, findings) {
        const struct error *obstacle = finding->obstacle;
        json_array_append_new(list, json_pack("{ss sb so so so}", "name", finding->name, "usable",
                                              !obstacle, "cause",
                                              json_text(obstacle ? obstacle->message : NULL),
                                              "remedy", json_text(obstacle ? obstacle->hint : NULL),
                                              "note", json_text(finding->note)));
    }
    return list;
}

static struct error *run_doctor(struct args *args)
{
    TRY(args_expect_operands(args, 0, 0));
    CLEANUP(findings_deinit) finding_vec found = {0};
    CLEANUP(findings_deinit) finding_vec features = {0};
    examine_engines(&found);
    examine_features(&features);
    const char *best = best_engine(&found);
    if (args_has(args, "json")) {
        json_write_and_release(json_pack("{so so so}", "default_engine", json_text(best), "engines",
                                         findings_as_json(&found), "features",
                                         findings_as_json(&features)),
                               stdout);
        return NULL;
    }
    struct terminal terminal = terminal_of(stdout);
    print_findings(&terminal, "Engines, best first", &found);
    print_findings(&terminal, "Features", &features);
    if (best)
        terminal_line(&terminal, TINT_NONE, "`sonde record -- COMMAND` will use %s.", best);
    else
        terminal_line(&terminal, TINT_RED, "No engine is usable here.");
    return NULL;
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "Show which engines work here, and what would help the others",
    .usage = "[--json]",
    .description = "Tries each engine for real, as the present user, and names the true cause of "
                   "each refusal (a sysctl, a seccomp filter, a capability, locked memory or the "
                   "eBPF verifier) with the smallest change that would help. It changes nothing.",
    .examples = "sonde doctor\n"
                "sudo sonde doctor --json",
    .groups = {{"Options", doctor_options}},
    .run = run_doctor,
};
