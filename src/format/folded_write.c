/** Writes folded stacks, a line for each distinct text, in the order of their names. */
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "format/folded.h"
#include "format/writing.h"

/** Stacks that differ only in what is not printed meet at one node of a tree of labels. */
struct node {
    uint32_t parent;
    uint32_t label;
};

struct folder {
    const struct profile *profile;
    const struct write_options *options;
    struct interner labels;
    u32_vec frame_labels;   // by frame, plus one; 0 until it is needed
    VEC(struct node) nodes; // the first is the root, and has no label
    struct hash_index node_index;
    u64_vec values; // by node

    long double period; // what 1 in the output stands for; 0 to write values as they are
    long double carry;
};

static void folder_deinit(struct folder *folder)
{
    interner_deinit(&folder->labels);
    vec_deinit(&folder->frame_labels);
    vec_deinit(&folder->nodes);
    hash_index_deinit(&folder->node_index);
    vec_deinit(&folder->values);
}

/** The format has no escape for its separator, so that becomes a colon. */
static uint32_t add_label(struct folder *folder, struct buffer *text)
{
    CLEANUP(free_p) char *label = text_printable(buffer_text(text));
    for (char *at = label; (at = strchr(at, ';'));)
        *at = ':';
    return interner_add(&folder->labels, label, strlen(label));
}

static uint32_t frame_label(struct folder *folder, frame_id id)
{
    uint32_t *known = &folder->frame_labels.items[id];
    if (*known)
        return *known - 1;
    const struct profile *profile = folder->profile;
    const struct frame *frame = &profile->frames.items[id];
    CLEANUP(buffer_deinit) struct buffer text = {0};
    append_frame_name(&text, profile, id, folder->options->lines);
    if (profile_function_is_kernel(profile, frame->function))
        buffer_append_text(&text, FOLDED_KERNEL_SUFFIX);
    *known = add_label(folder, &text) + 1;
    return *known - 1;
}

static uint32_t child_node(struct folder *folder, uint32_t parent, uint32_t label)
{
    struct node node = {parent, label};
    return VEC_INTERN(&folder->nodes, &folder->node_index, &node);
}

static uint32_t task_node(struct folder *folder, uint32_t parent, string_id name, uint32_t id,
                          const char *fallback)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    append_task_name(&text, profile_text(folder->profile, name), id, fallback);
    return child_node(folder, parent, add_label(folder, &text));
}

static void add_row(struct folder *folder, const struct sample *row, u32_vec *frames)
{
    uint32_t node = 0;
    if (row->thread) {
        const struct thread *thread = &folder->profile->threads.items[row->thread];
        node = task_node(folder, node, thread->process_name, thread->pid, "process");
        node = task_node(folder, node, thread->name, thread->tid, "thread");
    }
    profile_stack_frames(folder->profile, row->stack, frames);
    VEC_EACH (frame, frames)
        node = child_node(folder, node, frame_label(folder, *frame));
    if (!frames->count)
        node = task_node(folder, node, 0, 0, FRAME_NO_USER_STACK);
    VEC_RESIZE(&folder->values, folder->nodes.count);
    folder->values.items[node] += row->weight;
}

static uint64_t in_periods(struct folder *folder, uint64_t value)
{
    long double exact = value / folder->period + folder->carry;
    long double rounded = fmaxl(roundl(exact), 0);
    // Stacks estimated from a call graph hold parts of samples, which must still add up.
    if (folder->profile->stacks_estimated)
        folder->carry = exact - rounded;
    return (uint64_t)rounded;
}

static void write_line(struct folder *folder, const struct buffer *stack, uint64_t value, FILE *out)
{
    if (value && folder->period > 0)
        value = in_periods(folder, value);
    if (!value)
        return;
    const struct write_options *options = folder->options;
    fwrite(stack->data, 1, stack->size, out);
    if (!options->metric_given && text_equal(options->metric.name, METRIC_MILLISAMPLES))
        fprintf(out, " %.15g\n", (double)value / MILLISAMPLES_PER_SAMPLE);
    else
        fprintf(out, " %" PRIu64 "\n", value);
}

static int compare_labels(const void *left, const void *right, void *context)
{
    const struct folder *folder = context;
    const struct node *nodes = folder->nodes.items;
    return strcmp(interner_text(&folder->labels, nodes[*(const uint32_t *)left].label),
                  interner_text(&folder->labels, nodes[*(const uint32_t *)right].label));
}

static struct tree_links *link_in_order(struct folder *folder)
{
    CLEANUP(vec_deinit) u32_vec order = {0};
    CLEANUP(vec_deinit) u32_vec parents = {0};
    VEC_RESIZE(&order, folder->nodes.count - 1);
    for (uint32_t i = 0; i < order.count; i++)
        order.items[i] = i + 1;
    VEC_EACH (node, &folder->nodes)
        VEC_PUSH(&parents, node->parent);
    qsort_r(order.items, order.count, sizeof(*order.items), compare_labels, folder);
    return link_tree(&order, &parents);
}

static void write_tree(struct folder *folder, FILE *out)
{
    CLEANUP(free_p) struct tree_links *links = link_in_order(folder);
    CLEANUP(buffer_deinit) struct buffer stack = {0};
    const struct node *nodes = folder->nodes.items;
    for (uint32_t node = links[0].first_child; node;) {
        buffer_append_text(&stack, interner_text(&folder->labels, nodes[node].label));
        write_line(folder, &stack, folder->values.items[node], out);
        buffer_append_char(&stack, ';');
        uint32_t next = links[node].first_child;
        for (; !next && node; node = nodes[node].parent) {
            stack.size -= folder->labels.strings.items[nodes[node].label].length + 1;
            next = links[node].next_sibling;
        }
        node = next;
    }
}

struct error *folded_write(const struct profile *profile, const struct write_options *options,
                           FILE *out)
{
    CLEANUP(folder_deinit) struct folder folder = {.profile = profile, .options = options};
    const struct metric_view *metric = &options->metric;
    if (!options->metric_given && text_equal(metric->name, METRIC_CPU) &&
        !(metric->flags & METRIC_EXACT))
        folder.period = mean_period(profile, metric);
    VEC_RESIZE(&folder.frame_labels, profile->frames.count);
    child_node(&folder, UINT32_MAX, 0);

    CLEANUP(vec_deinit) sample_vec rows = {0};
    CLEANUP(vec_deinit) u32_vec frames = {0};
    sum_by_stack(profile, metric, options->per_thread, &rows);
    VEC_EACH (row, &rows)
        add_row(&folder, row, &frames);
    write_tree(&folder, out);
    return NULL;
}
