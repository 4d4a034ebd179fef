#include "inspect/pause_tally.h"

#include "base/text.h"

struct tallying {
    struct pause_tally *tally;
    const struct profile *profile;
    const char *const *names;
    struct interner lines; // by function, file and line
    u32_vec last_pause;    // for each line, so that recursion counts once
    struct map last_pause_of_values;
    uint32_t pause;
};

size_t backtrace_depth_to_main(const struct thread_backtrace *thread, const struct profile *profile)
{
    // A `main` that ends in a tail call has no frame, but its callers are still known by name.
    static const char *const starters[] = {"start_thread", "__libc_start_main",
                                           "__libc_start_call_main"};
    size_t above_starters = thread->frames.count;
    for (size_t depth = thread->frames.count; depth > 0; depth--) {
        function_id function =
            profile->frames.items[thread->frames.items[depth - 1].frame].function;
        const char *name = profile_function_name(profile, function);
        if (text_equal(name, "main") || text_equal(name, "main.main"))
            return depth;
        for (size_t i = 0; i < ARRAY_SIZE(starters); i++)
            if (text_equal(name, starters[i]) && depth > 1)
                above_starters = depth - 1;
    }
    return above_starters;
}

void buffer_append_variables(struct buffer *text, const variable_vec *variables)
{
    VEC_EACH (variable, variables)
        buffer_printf(text, "%s%s=%s", variable == variables->items ? "" : ", ", variable->name,
                      variable->value);
}

static void count_values(struct tallying *tallying, uint32_t line, tallied_values_vec *list,
                         const struct buffer *text)
{
    if (!text->size)
        return;
    uint32_t id = interner_add(&tallying->tally->texts, text->data, text->size);
    uint64_t *last_pause = map_slot(&tallying->last_pause_of_values, pair_key(line, id));
    const char *kept = interner_text(&tallying->tally->texts, id);
    if (!*last_pause) {
        VEC_PUSH(list, (struct tallied_values){kept, 1});
    } else if (*last_pause != tallying->pause) {
        VEC_EACH (values, list)
            values->count += values->text == kept;
    }
    *last_pause = tallying->pause;
}

static void count_frame(struct tallying *tallying, const struct backtrace_frame *frame,
                        const struct backtrace_frame *callee, size_t depth)
{
    const struct frame *place = &tallying->profile->frames.items[frame->frame];
    const uint32_t key[] = {place->function, place->file, place->line};
    uint32_t id = interner_add(&tallying->lines, (const char *)key, sizeof(key));
    if (id == tallying->last_pause.count) {
        VEC_PUSH(&tallying->tally->lines, (struct tallied_line){frame->frame, .depth = depth});
        VEC_PUSH(&tallying->last_pause, 0);
    }
    struct tallied_line *line = &tallying->tally->lines.items[id];
    line->count += tallying->last_pause.items[id] != tallying->pause;
    tallying->last_pause.items[id] = tallying->pause;

    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_append_variables(&text, &frame->arguments);
    count_values(tallying, id, &line->arguments, &text);
    if (!callee || !callee->arguments.count)
        return;
    text.size = 0;
    function_id function = tallying->profile->frames.items[callee->frame].function;
    buffer_printf(&text, "%s (", tallying->names[function]);
    buffer_append_variables(&text, &callee->arguments);
    buffer_append_char(&text, ')');
    count_values(tallying, id, &line->calls, &text);
}

static int compare_values(const void *left, const void *right)
{
    const struct tallied_values *a = left, *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : strcmp(a->text, b->text);
}

static int compare_lines(const void *left, const void *right)
{
    const struct tallied_line *a = left, *b = right;
    if (a->count != b->count)
        return COMPARE(b->count, a->count);
    return a->depth != b->depth ? COMPARE(a->depth, b->depth) : COMPARE(a->frame, b->frame);
}

static void tallied_line_deinit(struct tallied_line *line)
{
    vec_deinit(&line->arguments);
    vec_deinit(&line->calls);
}

void pause_tally_init(struct pause_tally *tally, const struct pauses *pauses,
                      const struct profile *profile, const char *const *names)
{
    *tally = (struct pause_tally){0};
    struct tallying tallying = {tally, profile, names};
    VEC_EACH (pause, &pauses->taken) {
        const struct backtrace_frame *frames = pause_thread(pause)->frames.items;
        size_t count = backtrace_depth_to_main(pause_thread(pause), profile);
        tallying.pause++;
        for (size_t i = 0; i < count; i++)
            count_frame(&tallying, &frames[i], i ? &frames[i - 1] : NULL, count - i);
    }
    interner_deinit(&tallying.lines);
    vec_deinit(&tallying.last_pause);
    map_deinit(&tallying.last_pause_of_values);

    VEC_SORT(&tally->lines, compare_lines);
    while (tally->lines.count && VEC_LAST(&tally->lines).count < 2)
        tallied_line_deinit(&tally->lines.items[--tally->lines.count]);
    VEC_EACH (line, &tally->lines) {
        VEC_SORT(&line->arguments, compare_values);
        VEC_SORT(&line->calls, compare_values);
    }
}

void pause_tally_deinit(struct pause_tally *tally)
{
    VEC_EACH (line, &tally->lines)
        tallied_line_deinit(line);
    vec_deinit(&tally->lines);
    interner_deinit(&tally->texts);
}
