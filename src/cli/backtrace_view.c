#include "cli/backtrace_view.h"

#include <inttypes.h>

#include "analysis/own_code.h"
#include "base/text.h"
#include "inspect/pause_tally.h"
#include "inspect/syscalls.h"
#include "profile/facts.h"
#include "report/json_values.h"
#include "unwind/walk.h"

void backtrace_view_init(struct backtrace_view *view, const struct profile *profile,
                         bool full_names, struct terminal terminal)
{
    *view = (struct backtrace_view){profile, .is_own = own_code_frames(profile), terminal};
    // A line that is cut would lose its file and line number, so let the terminal wrap it.
    view->terminal.width = 0;
    names_init(&view->names, profile, full_names);
}

void backtrace_view_deinit(struct backtrace_view *view)
{
    names_deinit(&view->names);
    free(view->is_own);
}

static const char *state_name(const struct thread_status *status)
{
    switch (status->state) {
    case 'R':
        return status->syscall == NO_SYSCALL ? "running" : "sleeping";
    case 'D':
        return "in uninterruptible sleep";
    case 'T':
    case 't':
        return "stopped";
    default:
        return "sleeping";
    }
}

void buffer_append_blocker(struct buffer *text, const struct blocker *blocker)
{
    if (blocker->kind == BLOCKER_MUTEX)
        buffer_printf(text, "waits for mutex %#" PRIx64 ", held by thread %d", blocker->address,
                      blocker->tid);
    else
        buffer_printf(text, "waits for thread %d to end", blocker->tid);
    if (blocker->is_absent)
        buffer_append_text(text, ", which has ended or is in another process");
}

void backtrace_write_thread(const struct backtrace_view *view, const struct thread_status *status)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_printf(&text, "Thread %d (%s): %s", status->tid, status->name, state_name(status));
    if (syscall_name(status->syscall))
        buffer_printf(&text, " in %s", syscall_name(status->syscall));
    else if (status->syscall != NO_SYSCALL)
        buffer_printf(&text, " in system call %ld", status->syscall);
    if (status->blocker.kind != BLOCKER_NONE) {
        buffer_append_text(&text, "; ");
        buffer_append_blocker(&text, &status->blocker);
    }
    terminal_line(&view->terminal, TINT_BOLD, "%s", buffer_text(&text));
}

static const char *module_path(const struct profile *profile, frame_id frame)
{
    module_id module = profile_frame_function(profile, frame)->module;
    return profile_text(profile, profile->modules.items[module].path);
}

void buffer_append_frame(struct buffer *text, const struct backtrace_view *view, frame_id frame,
                         const variable_vec *arguments)
{
    const struct frame *place = &view->profile->frames.items[frame];
    buffer_append_text(text, view->names.of_function.items[place->function]);
    if (arguments && arguments->count) {
        buffer_append_text(text, " (");
        buffer_append_variables(text, arguments);
        buffer_append_char(text, ')');
    }
    const char *module = module_path(view->profile, frame);
    if (place->file && place->line)
        buffer_printf(text, "  at %s:%u", profile_text(view->profile, place->file), place->line);
    else if (*module)
        buffer_printf(text, "  in %s", path_basename(module));
}

void backtrace_write_frames(const struct backtrace_view *view,
                            const struct thread_backtrace *thread, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct backtrace_frame *frame = &thread->frames.items[i];
        CLEANUP(buffer_deinit) struct buffer text = {0};
        buffer_append_frame(&text, view, frame->frame, &frame->arguments);
        terminal_line(&view->terminal, view->is_own[frame->frame] ? TINT_NONE : TINT_FAINT,
                      "  #%-2zu %s%s", i, buffer_text(&text),
                      view->profile->frames.items[frame->frame].inlined ? "  [inlined]" : "");
        VEC_EACH (local, &frame->locals)
            terminal_line(&view->terminal, TINT_CYAN, "        %s = %s", local->name, local->value);
    }
    if (thread->stop != UNWIND_REACHED_ROOT)
        terminal_line(&view->terminal, TINT_YELLOW, "  " FRAME_TRUNCATED ": %s",
                      unwind_stop_describe(thread->stop));
}

static json_t *address_json(uint64_t address)
{
    return address ? json_sprintf("%#" PRIx64, address) : json_null();
}

static json_t *variables_json(const variable_vec *variables)
{
    json_t *list = json_array();
    VEC_EACH (variable, variables)
        json_array_append_new(list, json_pack("{s:o,s:o}", "name", json_text(variable->name),
                                              "value", json_text(variable->value)));
    return list;
}

json_t *backtrace_frame_json(const struct backtrace_view *view, frame_id frame)
{
    const struct frame *place = &view->profile->frames.items[frame];
    return json_pack("{s:o,s:o,s:o,s:o,s:b}", "name",
                     json_text(view->names.of_function.items[place->function]), "module",
                     json_text(module_path(view->profile, frame)), "file",
                     json_text(profile_text(view->profile, place->file)), "line",
                     json_count_or_null(place->line), "inlined", place->inlined);
}

static json_t *blocker_json(const struct blocker *blocker)
{
    if (blocker->kind == BLOCKER_NONE)
        return json_null();
    return json_pack("{s:s,s:i,s:o,s:b}", "kind", blocker->kind == BLOCKER_MUTEX ? "mutex" : "join",
                     "tid", blocker->tid, "address", address_json(blocker->address), "absent",
                     blocker->is_absent);
}

json_t *backtrace_thread_json(const struct backtrace_view *view,
                              const struct thread_backtrace *thread)
{
    json_t *frames = json_array();
    VEC_EACH (frame, &thread->frames) {
        json_t *object = backtrace_frame_json(view, frame->frame);
        json_object_set_new(object, "address", address_json(frame->pc));
        json_object_set_new(object, "args", variables_json(&frame->arguments));
        json_object_set_new(object, "locals", variables_json(&frame->locals));
        json_array_append_new(frames, object);
    }
    const struct thread_status *status = &thread->status;
    bool whole = thread->stop == UNWIND_REACHED_ROOT;
    return json_pack(
        "{s:i,s:o,s:s,s:o,s:o,s:o,s:o}", "tid", status->tid, "name", json_text(status->name),
        "state", state_name(status), "syscall", json_text(syscall_name(status->syscall)),
        "waits_for", blocker_json(&status->blocker), "truncated",
        json_text(whole ? NULL : unwind_stop_describe(thread->stop)), "frames", frames);
}

void backtrace_check_debug_information(struct profile *profile)
{
    bool has_lines = false;
    for (module_id id = 1; id < profile->modules.count; id++)
        has_lines |=
            own_code_module(profile, id) && profile->modules.items[id].naming == NAMING_LINES;
    for (module_id id = 1; id < profile->modules.count; id++) {
        const struct module *module = &profile->modules.items[id];
        const char *path = profile_text(profile, module->path);
        // Of the system's libraries, speak only when there is no other code to look at.
        bool matters = own_code_module(profile, id) || (!has_lines && !strstr(path, ".so"));
        if (matters && module->kind == MODULE_USER && module->naming != NAMING_LINES)
            profile_warn(profile,
                         "%s has no debug information, so its frames lack %slines and values. "
                         "Build it with -g, or give --debug-dir or set DEBUGINFOD_URLS.",
                         path, module->naming == NAMING_SYMBOLS ? "" : "names, ");
    }
}

json_t *backtrace_warnings_json(const struct profile *profile)
{
    json_t *list = json_array();
    VEC_EACH (warning, &profile->warnings)
        json_array_append_new(list, json_text(profile_text(profile, *warning)));
    return list;
}
