#include "fleet/agent/agent.h"

#include <fnmatch.h>
#include <malloc.h>
#include <poll.h>

#include "base/clock.h"
#include "base/text.h"
#include "fleet/agent/sender.h"
#include "profile/facts.h"
#include "profile/sonde_file.h"

#define MAX_STEP_MS 1000

struct agent {
    const struct agent_options *options;
    struct session *session;
    struct sender *sender;
    uint64_t interval_start_ns; // since 1970
    struct map said_warnings;   // by hash
};

static void agent_deinit(struct agent *agent)
{
    session_destroy(agent->session);
    sender_destroy(agent->sender);
    map_deinit(&agent->said_warnings);
}

static bool has_wanted_name(const string_vec *patterns, const struct session_process *process)
{
    VEC_EACH (pattern, patterns)
        if (fnmatch(*pattern, process->name, 0) == 0 ||
            fnmatch(*pattern, path_basename(process->executable), 0) == 0)
            return true;
    return !patterns->count;
}

static bool is_in_wanted_cgroup(const string_vec *cgroups, const char *path)
{
    VEC_EACH (cgroup, cgroups)
        if (text_starts_with(path, *cgroup) && strchr("/", path[strlen(*cgroup)]))
            return true;
    return !cgroups->count;
}

static bool choose_process(void *context, const struct profile *recording,
                           const struct thread *thread, struct session_process *process)
{
    const struct agent *agent = context;
    const char *name = profile_text(recording, thread->process_name);
    if (!session_describe_process(agent->session, (pid_t)thread->pid, process))
        *process = (struct session_process){name, "", ""};
    // What is known of a process is its last program; these samples may be from one before.
    if (*name && !text_equal(name, process->name))
        *process = (struct session_process){name, "", process->cgroup};
    return has_wanted_name(&agent->options->names, process) &&
           is_in_wanted_cgroup(&agent->options->cgroups, process->cgroup);
}

static void say_new_warnings(struct agent *agent, const struct profile *recording)
{
    VEC_EACH (warning, &recording->warnings) {
        const char *text = profile_text(recording, *warning);
        if (agent->said_warnings.entries.count < MAX_STATEMENTS &&
            !(*map_slot(&agent->said_warnings, hash_bytes(text, strlen(text))))++)
            agent->options->session.notice(text);
    }
}

static void send_interval(struct agent *agent)
{
    CLEANUP(profile_destroy_p) struct profile *recording = session_take_profile(agent->session);
    say_new_warnings(agent, recording);
    struct upload_options options = {agent->options->labels, choose_process, agent};
    CLEANUP(profile_destroy_p) struct profile *upload = upload_build(recording, &options);
    uint64_t now_ns = clock_ns(CLOCK_REALTIME);
    upload->start_ns = MIN(agent->interval_start_ns, now_ns);
    upload->duration_ns = now_ns - upload->start_ns;
    agent->interval_start_ns = now_ns;
    if (!upload->samples.count && !profile_counter(upload, COUNTER_LOST))
        return;
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    sonde_file_encode(upload, &bytes);
    sender_add(agent->sender, buffer_bytes(&bytes));
}

static bool is_over(const struct agent *agent)
{
    struct pollfd stop = {agent->options->stop_fd, POLLIN};
    return poll(&stop, 1, 0) > 0 || session_target_ended(agent->session);
}

static void record(struct agent *agent)
{
    const struct agent_options *options = agent->options;
    agent->interval_start_ns = clock_ns(CLOCK_REALTIME);
    uint64_t due_ns = monotonic_ns() + options->interval_ns;
    while (!is_over(agent)) {
        uint64_t now_ns = monotonic_ns();
        if (now_ns < due_ns) {
            session_step(agent->session, (int)MIN((due_ns - now_ns) / NS_PER_MS + 1, MAX_STEP_MS),
                         options->stop_fd);
            continue;
        }
        send_interval(agent);
        malloc_trim(0); // one busy interval must not set the agent's size for good
        due_ns = MAX(due_ns + options->interval_ns, monotonic_ns() + options->interval_ns / 2);
    }
    session_stop(agent->session);
    send_interval(agent);
}

struct error *agent_run(const struct agent_options *options)
{
    CLEANUP(agent_deinit) struct agent agent = {.options = options};
    TRY(session_create(&options->session, &agent.session, NULL));
    TRY(session_start(agent.session));
    TRY(sender_start(options->remote, options->spool, options->session.notice, &agent.sender));
    CLEANUP(free_p)
    char *greeting = xasprintf("sampling with the %s engine; sending to %s every %s",
                               session_engine(agent.session), options->remote->name,
                               format_duration(options->interval_ns).text);
    options->session.notice(greeting);
    record(&agent);
    return NULL;
}
