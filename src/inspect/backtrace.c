#include "inspect/backtrace.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>

#include "capture/procfs.h"
#include "inspect/values.h"
#include "record/stack_builder.h"
#include "unwind/walk.h"

enum {
    MAX_DEPTH = 1 << 20
};

enum holding {
    HOLD_TO_COPY,
    HOLD_TO_THE_END,
};

struct attempt {
    struct inspector *inspector;
    const struct backtrace_request *request;
    enum holding holding;
    struct address_space space;
    struct stack_builder builder;
    struct backtraces *out;
    struct error *err;
};

/** A frame of machine code, which holds a function and those inlined into it. */
struct machine_frame {
    uint64_t pc;
    location_id location;
    struct code_file *file;
    struct value_frame values;
};

typedef VEC(struct machine_frame) machine_frame_vec;

void inspector_init(struct inspector *inspector, const struct debug_options *debug)
{
    *inspector = (struct inspector){profile_create(), {.live = true, .debug = *debug}};
}

void inspector_deinit(struct inspector *inspector)
{
    VEC_EACH (entry, &inspector->value_readers.entries)
        value_reader_destroy((struct value_reader *)entry->value);
    map_deinit(&inspector->value_readers);
    code_files_deinit(&inspector->files);
    profile_destroy(inspector->profile);
}

void backtraces_deinit(struct backtraces *backtraces)
{
    VEC_EACH (thread, &backtraces->threads) {
        VEC_EACH (frame, &thread->frames) {
            vec_deinit(&frame->arguments);
            vec_deinit(&frame->locals);
        }
        vec_deinit(&thread->frames);
    }
    vec_deinit(&backtraces->threads);
    arena_deinit(&backtraces->texts);
    *backtraces = (struct backtraces){0};
}

static size_t read_bytes(void *context, uint64_t address, void *bytes, size_t size)
{
    const struct thread_snapshot *thread = context;
    return thread_read_memory(thread->status.tid, address, bytes, size);
}

static bool read_word(void *thread, uint64_t address, uint64_t *word)
{
    return read_bytes(thread, address, word, sizeof(*word)) == sizeof(*word);
}

static struct machine_frame place_frame(struct attempt *attempt, const struct unwind_cursor *cursor,
                                        const struct unwind_frame_facts *facts)
{
    uint64_t pc = cursor->regs.value[UNWIND_REG_PC];
    uint64_t address = facts->is_entry ? pc : unwind_cursor_address(cursor);
    struct machine_frame frame = {
        .pc = pc,
        .location = stack_builder_runtime_location(&attempt->builder, &attempt->space, address),
        .values = {.regs = cursor->regs, .cfa = facts->cfa},
    };
    const struct mapping *mapping = address_space_find(&attempt->space, address);
    if (mapping) {
        frame.file = mapping->file;
        frame.values.load_bias = mapping->bias;
        frame.values.address.value = address - mapping->bias;
    }
    return frame;
}

static enum unwind_stop walk(struct attempt *attempt, struct thread_snapshot *thread,
                             machine_frame_vec *frames)
{
    if (!thread->regs.known)
        return UNWIND_STACK_END;
    struct unwind_space space = address_space_for_unwinding(&attempt->space, NULL);
    struct unwind_memory memory = {
        .stack = thread->stack,
        .read = attempt->holding == HOLD_TO_THE_END ? read_word : NULL,
        .context = thread,
    };
    struct unwind_cursor cursor = {.regs = thread->regs};
    while (frames->count < MAX_DEPTH) {
        struct unwind_cursor callee = cursor;
        struct unwind_frame_facts facts;
        enum unwind_stop stop = unwind_step_full(&space, &memory, &cursor, &facts);
        struct machine_frame frame = place_frame(attempt, &callee, &facts);
        if (frame.file || !frames->count)
            VEC_PUSH(frames, frame);
        if (stop != UNWIND_CONTINUE)
            return stop;
    }
    return UNWIND_TOO_DEEP;
}

static void name_new_locations(struct inspector *inspector)
{
    VEC_EACH (entry, &inspector->files.all) {
        struct code_file *file = *entry;
        code_file_name_locations(file, inspector->profile);
        file->unnamed.count = 0;
    }
    profile_name_the_rest(inspector->profile);
}

static struct value_reader *value_reader_of(struct inspector *inspector, struct code_file *file)
{
    if (!file || !file->elf)
        return NULL;
    uint64_t *slot = map_slot(&inspector->value_readers, file->id);
    if (!*slot)
        *slot = (uint64_t)value_reader_create(code_file_symbolizer(file));
    return (struct value_reader *)*slot;
}

static void prepare_values(struct inspector *inspector, const struct thread_snapshot *thread,
                           machine_frame_vec *frames)
{
    VEC_EACH (frame, frames) {
        frame->values.reader = value_reader_of(inspector, frame->file);
        frame->values.caller = frame == &VEC_LAST(frames) ? NULL : &frame[1].values;
        if (frame == frames->items && thread->has_float_regs)
            frame->values.float_regs = &thread->float_regs;
    }
}

struct collector {
    variable_vec *variables;
    struct arena *texts;
};

static void collect_variable(void *context, const char *name, const char *value)
{
    const struct collector *into = context;
    VEC_PUSH(into->variables,
             (struct variable){arena_copy_text(into->texts, name, strlen(name)),
                               arena_copy_text(into->texts, value, strlen(value))});
}

static void add_frames(struct attempt *attempt, struct thread_snapshot *thread,
                       const struct machine_frame *machine, struct thread_backtrace *backtrace)
{
    const struct profile *profile = attempt->inspector->profile;
    const frame_id *outermost = profile_location_frames(profile, machine->location);
    size_t count = profile->locations.items[machine->location].frame_count;
    const struct target_memory memory = {read_bytes, thread};
    for (size_t depth = 0; depth < count; depth++) {
        struct backtrace_frame frame = {outermost[count - 1 - depth], machine->pc};
        struct collector arguments = {&frame.arguments, &attempt->out->texts};
        struct collector locals = {&frame.locals, &attempt->out->texts};
        if (machine->values.reader && attempt->request->arguments)
            values_visit(&machine->values, depth, VARIABLES_ARGUMENTS, &memory, collect_variable,
                         &arguments);
        if (machine->values.reader && attempt->request->locals)
            values_visit(&machine->values, depth, VARIABLES_LOCALS, &memory, collect_variable,
                         &locals);
        VEC_PUSH(&backtrace->frames, frame);
    }
}

static bool wants_values(const struct backtrace_request *request)
{
    return request->arguments || request->locals;
}

static void add_thread(struct attempt *attempt, struct thread_snapshot *thread)
{
    struct profile *profile = attempt->inspector->profile;
    CLEANUP(vec_deinit) machine_frame_vec frames = {0};
    struct thread_backtrace backtrace = {thread->status, .stop = walk(attempt, thread, &frames)};
    name_new_locations(attempt->inspector);
    if (wants_values(attempt->request))
        prepare_values(attempt->inspector, thread, &frames);
    VEC_EACH (frame, &frames)
        add_frames(attempt, thread, frame, &backtrace);
    if (backtrace.stop != UNWIND_REACHED_ROOT)
        backtrace.stack =
            profile_stack(profile, 0, profile_location_named(profile, 0, FRAME_TRUNCATED));
    for (size_t i = frames.count; i-- > 0;)
        backtrace.stack = profile_stack(profile, backtrace.stack, frames.items[i].location);
    VEC_PUSH(&attempt->out->threads, backtrace);
}

static void load_mappings(struct attempt *attempt)
{
    address_space_deinit(&attempt->space);
    address_space_load(&attempt->space, &attempt->inspector->files, attempt->request->pid,
                       LOAD_REPLACING, 0);
}

static void *trace(void *context)
{
    struct attempt *attempt = context;
    const struct backtrace_request *request = attempt->request;
    // Loading twice opens the files beforehand, and still gives the mappings of the very instant.
    load_mappings(attempt);
    CLEANUP(snapshot_deinit) struct snapshot snapshot = {0};
    attempt->err = snapshot_take(request->pid, request->only_tid, &snapshot);
    if (attempt->err)
        return NULL;
    load_mappings(attempt);
    if (attempt->holding == HOLD_TO_COPY)
        snapshot_release(&snapshot);
    VEC_EACH (thread, &snapshot.threads)
        add_thread(attempt, thread);
    snapshot_release(&snapshot);
    attempt->out->held_ns = snapshot.held_ns;
    attempt->out->refused_count = snapshot.refused_count;
    return NULL;
}

/** Only its tracer's end frees a thread that never stopped, so each attempt has its own tracer. */
static struct error *run_attempt(struct inspector *inspector,
                                 const struct backtrace_request *request, enum holding holding,
                                 struct backtraces *out)
{
    struct proc_stat stat = {0};
    proc_process_stat(request->pid, &stat);
    out->pid = request->pid;
    snprintf(out->name, sizeof(out->name), "%s", stat.name);

    struct attempt attempt = {inspector, request, holding, .builder.profile = inspector->profile,
                              .out = out};
    // Ctrl-Z must wait, or the threads would be held for as long as Sonde is stopped.
    sigset_t suspension, original;
    sigemptyset(&suspension);
    sigaddset(&suspension, SIGTSTP);
    pthread_sigmask(SIG_BLOCK, &suspension, &original);
    pthread_t tracer;
    int failure = pthread_create(&tracer, NULL, trace, &attempt);
    if (!failure)
        pthread_join(tracer, NULL);
    pthread_sigmask(SIG_SETMASK, &original, NULL);
    address_space_deinit(&attempt.space);
    return failure ? error_errno(failure, "cannot start a thread") : attempt.err;
}

/** A signal handler or a coroutine may lead to another stack, and a huge one is copied in part. */
static bool ran_out_of_copy(const struct backtraces *backtraces)
{
    VEC_EACH (thread, &backtraces->threads)
        if (thread->stop == UNWIND_STACK_END && thread->frames.count)
            return true;
    return false;
}

struct error *backtraces_take(struct inspector *inspector, const struct backtrace_request *request,
                              struct backtraces *out)
{
    if (wants_values(request))
        return run_attempt(inspector, request, HOLD_TO_THE_END, out);
    TRY(run_attempt(inspector, request, HOLD_TO_COPY, out));
    if (!ran_out_of_copy(out))
        return NULL;
    CLEANUP(backtraces_deinit) struct backtraces discarded = {0};
    CLEANUP(error_destroy_p)
    struct error *err = run_attempt(inspector, request, HOLD_TO_THE_END, &discarded);
    if (!err) {
        struct backtraces whole = discarded;
        discarded = *out;
        *out = whole;
    }
    return NULL;
}

struct error *inspector_warm_up(struct inspector *inspector,
                                const struct backtrace_request *request)
{
    CLEANUP(backtraces_deinit) struct backtraces discarded = {0};
    return run_attempt(inspector, request, HOLD_TO_COPY, &discarded);
}
