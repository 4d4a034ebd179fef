/**
 * Writes the text profile of `clang -fprofile-sample-use`. A sample counts for the line that it
 * hit, inside the chain of calls that were inlined there. Lines are offsets from their function's
 * declaration, so that the profile outlives edits elsewhere in the file.
 */
#include <inttypes.h>

#include "base/text.h"
#include "format/writing.h"

#define LINE_OFFSET_MASK 0xffff

/** A function, a copy of one inlined at a line, or (with no name) a line. */
struct place {
    uint32_t parent; // 0 for a function
    uint32_t offset, discriminator;
    string_id name;
};

struct sample_tree {
    const struct profile *profile;
    VEC(struct place) places; // the first is the root
    struct hash_index index;
    u64_vec weights; // by place, with all below it
    long double period;
};

static void sample_tree_deinit(struct sample_tree *tree)
{
    vec_deinit(&tree->places);
    hash_index_deinit(&tree->index);
    vec_deinit(&tree->weights);
}

/** Clang packs a base, a duplication factor and a copy's number into DWARF's discriminator. */
static uint32_t base_discriminator(uint32_t packed)
{
    enum {
        LOW_BITS = 0x1f,
        IS_LONG = 0x20,
        HIGH_BITS = 0xfe0
    };
    if (packed & 1)
        return 0;
    packed >>= 1;
    return (packed & IS_LONG ? (packed >> 1) & HIGH_BITS : 0) | (packed & LOW_BITS);
}

/** The name that the compiler knows a function by; 0 if it has no such name or no lines. */
static string_id usable_name(const struct profile *profile, frame_id frame)
{
    const struct function *function = profile_frame_function(profile, frame);
    string_id name = function->linkage_name ? function->linkage_name : function->name;
    const char *text = profile_text(profile, name);
    for (const char *at = text; *at; at++)
        if ((uint8_t)*at <= ' ' || *at == '\x7f')
            return 0;
    return function->line && !strchr("0123456789[#!", *text) ? name : 0;
}

static uint32_t add_to_place(struct sample_tree *tree, struct place place, uint64_t weight)
{
    uint32_t position = VEC_INTERN(&tree->places, &tree->index, &place);
    VEC_RESIZE(&tree->weights, tree->places.count);
    tree->weights.items[position] += weight;
    return position;
}

static void add_location(struct sample_tree *tree, location_id location, uint64_t weight)
{
    const struct profile *profile = tree->profile;
    const frame_id *frames = profile_location_frames(profile, location);
    uint32_t count = profile->locations.items[location].frame_count;
    struct place place = {.name = count ? usable_name(profile, frames[0]) : 0};
    for (uint32_t i = 0; place.name; i++) {
        const struct frame *frame = &profile->frames.items[frames[i]];
        if (!frame->line)
            return;
        place = (struct place){
            .parent = add_to_place(tree, place, weight),
            .offset =
                (frame->line - profile_frame_function(profile, frames[i])->line) & LINE_OFFSET_MASK,
            .discriminator = base_discriminator(frame->discriminator),
        };
        if (i + 1 < count && profile->frames.items[frames[i + 1]].line)
            place.name = usable_name(profile, frames[i + 1]);
    }
    if (place.parent)
        add_to_place(tree, place, weight);
}

/** Siblings stand together: lines first, in order, then what was inlined; functions by weight. */
static int compare_places(const void *left, const void *right, void *context)
{
    const struct sample_tree *tree = context;
    uint32_t first = *(const uint32_t *)left, second = *(const uint32_t *)right;
    const struct place *a = &tree->places.items[first], *b = &tree->places.items[second];
    if (a->parent != b->parent || !a->name != !b->name)
        return COMPARE(pair_key(a->parent, a->name != 0), pair_key(b->parent, b->name != 0));
    if (a->offset != b->offset || a->discriminator != b->discriminator)
        return COMPARE(pair_key(a->offset, a->discriminator),
                       pair_key(b->offset, b->discriminator));
    int order = COMPARE(tree->weights.items[second], tree->weights.items[first]);
    return order ? order : COMPARE(first, second);
}

static uint64_t samples_at(const struct sample_tree *tree, uint32_t position)
{
    return (uint64_t)(tree->weights.items[position] / tree->period + 0.5L);
}

static void write_place(const struct sample_tree *tree, uint32_t position, uint32_t first_child,
                        size_t depth, FILE *out)
{
    const struct place *place = &tree->places.items[position];
    if (depth)
        fprintf(out, "%*s%u", (int)depth, "", place->offset);
    if (place->discriminator)
        fprintf(out, ".%u", place->discriminator);
    fputs(depth ? ": " : "", out);
    if (place->name)
        fprintf(out, "%s:", profile_text(tree->profile, place->name));
    fprintf(out, "%" PRIu64, samples_at(tree, position));
    // Nothing counts a function's entries; its first sampled line is the nearest thing.
    if (!depth)
        fprintf(out, ":%" PRIu64, samples_at(tree, first_child));
    fputc('\n', out);
}

static void write_tree(struct sample_tree *tree, FILE *out)
{
    CLEANUP(vec_deinit) u32_vec order = {0};
    CLEANUP(vec_deinit) u32_vec parents = {0};
    VEC_RESERVE(&order, tree->places.count);
    VEC_RESERVE(&parents, tree->places.count);
    for (uint32_t i = 0; i < tree->places.count; i++) {
        VEC_PUSH(&parents, tree->places.items[i].parent);
        if (i)
            VEC_PUSH(&order, i);
    }
    qsort_r(order.items, order.count, sizeof(*order.items), compare_places, tree);
    CLEANUP(free_p) struct tree_links *links = link_tree(&order, &parents);
    size_t depth = 0;
    for (uint32_t at = links[0].first_child; at;) {
        uint32_t next = links[at].first_child;
        write_place(tree, at, next, depth++, out);
        for (; !next && at; at = parents.items[at], depth--)
            next = links[at].next_sibling;
        at = next;
    }
}

struct error *llvm_sample_write(const struct profile *profile, const struct write_options *options,
                                FILE *out)
{
    CLEANUP(sample_tree_deinit) struct sample_tree tree = {profile};
    tree.period = mean_period(profile, &options->metric);
    add_to_place(&tree, (struct place){.parent = UINT32_MAX}, 0);
    VEC_EACH (sample, &profile->samples) {
        uint64_t weight = metric_view_value(&options->metric, sample);
        if (weight)
            add_location(&tree, profile->stacks.items[sample->stack].location, weight);
    }
    if (tree.places.count == 1)
        return error_hint(
            error_new(ERROR_NOT_FOUND, "no sample is in a function whose source lines are known"),
            "build with `clang -O2 -g -fdebug-info-for-profiling`, and use `sonde record`");
    write_tree(&tree, out);
    return NULL;
}
