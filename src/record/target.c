#include "record/target.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/cgroup.h"
#include "capture/launch.h"

#define IDLE_WINDOW_NS NS_PER_SECOND
#define IDLE_CPU_NS (20 * NS_PER_MS)
#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_"

static struct error *prepare_command(struct target *target, struct session_options *options,
                                     int *shell_status)
{
    struct capture_options *capture = &options->capture;
    capture->command_uid = geteuid();
    capture->command_gid = getegid();
    if (options->user)
        TRY(launch_find_user(options->user, &capture->command_uid, &capture->command_gid));
    TRY(launch_find_program(options->command[0], &target->program, shell_status));
    capture->target.program = target->program;
    return NULL;
}

static struct error *add_process(struct target *target, pid_t id)
{
    uint64_t pid; // the id may be a thread's
    struct proc_stat stat;
    if (!proc_status_number(id, "Tgid", 10, &pid) || !proc_process_stat((pid_t)pid, &stat))
        return error_new(ERROR_NOT_FOUND, "there is no process %d", id);
    if (!proc_is_running((pid_t)pid))
        return error_new(ERROR_NOT_FOUND, "process %d has ended", id);
    if (!pid_vec_has(&target->pids, (pid_t)pid)) {
        VEC_PUSH(&target->pids, (pid_t)pid);
        VEC_PUSH(&target->start_ticks, stat.start_ticks);
    }
    return NULL;
}

struct error *target_prepare(struct target *target, struct session_options *options,
                             int *shell_status)
{
    struct capture_target *wanted = &options->capture.target;
    if (wanted->kind == TARGET_COMMAND)
        return prepare_command(target, options, shell_status);
    TRY(proc_expect_ours());
    if (wanted->kind == TARGET_CGROUP) {
        TRY(cgroup_find(wanted->cgroup_path, &target->cgroup));
        wanted->cgroup_path = target->cgroup;
    }
    for (size_t i = 0; i < wanted->pid_count; i++)
        TRY(add_process(target, wanted->pids[i]));
    wanted->pids = target->pids.items;
    wanted->pid_count = target->pids.count;
    return NULL;
}

void target_deinit(struct target *target)
{
    free(target->program);
    free(target->cgroup);
    vec_deinit(&target->pids);
    vec_deinit(&target->start_ticks);
}

/** Quoted as a shell would need it. */
static void append_word(struct buffer *text, const char *word)
{
    if (text->size)
        buffer_append_char(text, ' ');
    if (*word && !word[strspn(word, PLAIN_CHARACTERS)]) {
        buffer_append_text(text, word);
        return;
    }
    buffer_append_char(text, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            buffer_append_text(text, "'\\'");
        buffer_append_char(text, *word);
    }
    buffer_append_char(text, '\'');
}

static void append_process(struct buffer *text, pid_t pid)
{
    CLEANUP(buffer_deinit) struct buffer words = {0};
    if (text->size)
        buffer_append_char(text, ';');
    proc_read(&words, "/proc/%d/cmdline", pid);
    for (size_t at = 0; at < words.size; at += strlen(words.data + at) + 1)
        if (words.data[at])
            append_word(text, words.data + at);
    buffer_printf(text, "%s(process %d)", text->size ? " " : "", pid);
}

char *target_describe(const struct session_options *options)
{
    const struct capture_target *target = &options->capture.target;
    struct buffer text = {0};
    switch (target->kind) {
    case TARGET_COMMAND:
        for (char *const *word = options->command; *word; word++)
            append_word(&text, *word);
        break;
    case TARGET_PROCESSES:
        for (size_t i = 0; i < target->pid_count; i++)
            append_process(&text, target->pids[i]);
        break;
    case TARGET_SYSTEM:
        buffer_append_text(&text, "all processes");
        break;
    case TARGET_CGROUP:
        buffer_printf(&text, "cgroup %s", target->cgroup_path);
        break;
    }
    return buffer_release(&text);
}

bool target_processes_ended(const struct target *target)
{
    for (size_t i = 0; i < target->pids.count; i++) {
        pid_t pid = target->pids.items[i];
        struct proc_stat stat;
        if (proc_thread_stat(pid, pid, &stat) && stat.start_ticks == target->start_ticks.items[i] &&
            (stat.state != 'Z' || stat.thread_count > 1))
            return false;
    }
    return true;
}

bool target_survivors_are_idle(struct target *target, struct cpu_account *account)
{
    uint64_t now_ns = monotonic_ns();
    if (now_ns < target->survivors_checked_ns + IDLE_WINDOW_NS)
        return target->survivors_idle;
    uint64_t used_ns = cpu_account_used_ns(account);
    target->survivors_idle =
        target->survivors_checked_ns && used_ns - target->survivors_used_ns < IDLE_CPU_NS;
    target->survivors_checked_ns = now_ns;
    target->survivors_used_ns = used_ns;
    return target->survivors_idle;
}
