#include "fleet/store/batch.h"

#include <stdio.h>

#include "base/text.h"
#include "fleet/store/location.h"
#include "profile/facts.h"
#include "profile/metric.h"

/** Low enough that sums over thousands of the heaviest chunks still fit in 63 bits. */
#define MAX_CHUNK_TOTAL ((uint64_t)1 << 50)

/** Each table gives a position in the batch, plus one. */
struct filler {
    struct batch *batch;
    const struct profile *profile;
    const label_vec *labels;
    uint32_t *locations;         // by location_id
    uint32_t *stacks;            // by stack_id
    struct map chunks;           // by labels_id and metric_id
    struct map chunks_by_series; // by series hash: overridden labels can make two sets one
    size_t text_size;
    struct buffer scratch;
};

static void filler_deinit(struct filler *filler)
{
    free(filler->locations);
    free(filler->stacks);
    map_deinit(&filler->chunks);
    map_deinit(&filler->chunks_by_series);
    buffer_deinit(&filler->scratch);
}

static struct bytes keep_scratch(struct filler *filler)
{
    struct buffer *scratch = &filler->scratch;
    const char *copy = arena_copy_text(&filler->batch->bodies, scratch->data, scratch->size);
    struct bytes body = {(const uint8_t *)copy, scratch->size};
    filler->text_size += body.size;
    scratch->size = 0;
    return body;
}

static struct error *too_much_text(void)
{
    return error_new(ERROR_LIMIT, "the upload's names and labels take more than %s",
                     format_size(MAX_BATCH_TEXT_SIZE).text);
}

static struct error *add_location(struct filler *filler, location_id id, uint32_t *position)
{
    const struct profile *profile = filler->profile;
    uint32_t *known = &filler->locations[id];
    if (!*known) {
        size_t room = MAX_BATCH_TEXT_SIZE - MIN(filler->text_size, MAX_BATCH_TEXT_SIZE);
        if (!location_encode(profile, id, room, &filler->scratch))
            return too_much_text();
        struct bytes body = keep_scratch(filler);
        VEC_PUSH(&filler->batch->locations,
                 (struct batch_location){hash_bytes(body.data, body.size), body});
        *known = (uint32_t)filler->batch->locations.count;
    }
    *position = *known - 1;
    return NULL;
}

static struct error *add_stack(struct filler *filler, stack_id id, uint64_t *position)
{
    struct batch *batch = filler->batch;
    uint32_t *known = &filler->stacks[id];
    if (!*known) {
        struct batch_stack stack = {.first_frame = (uint32_t)batch->frames.count};
        for (; id; id = filler->profile->stacks.items[id].parent, stack.depth++) {
            if (batch->frames.count == MAX_BATCH_FRAMES)
                return error_new(ERROR_LIMIT, "the upload's stacks have more than %s frames",
                                 format_count(MAX_BATCH_FRAMES).text);
            uint32_t location = 0;
            TRY(add_location(filler, filler->profile->stacks.items[id].location, &location));
            stack.hash = hash_pair(stack.hash, batch->locations.items[location].hash);
            VEC_PUSH(&batch->frames, location);
        }
        VEC_PUSH(&batch->stacks, stack);
        *known = (uint32_t)batch->stacks.count;
    }
    *position = *known - 1;
    return NULL;
}

/** `series` comes with the sample's labels, and gains the upload's. */
static struct error *add_chunk(struct filler *filler, struct series *series, uint64_t *number)
{
    VEC_EACH (label, filler->labels)
        labels_set(&series->labels, label->key, label->value);
    TRY(labels_check(&series->labels));
    if (filler->text_size > MAX_BATCH_TEXT_SIZE)
        return too_much_text();
    if (strlen(series->metric) + strlen(series->unit) > MAX_LABEL_VALUE_LENGTH)
        return error_new(ERROR_LIMIT, "a metric's name is longer than %d bytes",
                         MAX_LABEL_VALUE_LENGTH);
    series_encode(series, &filler->scratch);
    struct batch_chunk chunk = {.series_body = keep_scratch(filler)};
    chunk.series_hash = hash_bytes(chunk.series_body.data, chunk.series_body.size);

    uint64_t *known = map_slot(&filler->chunks_by_series, chunk.series_hash);
    if (!*known) {
        VEC_PUSH(&chunk.terms, metric_term(series->metric));
        VEC_EACH (label, &series->labels)
            VEC_PUSH(&chunk.terms, label_term(label->key, label->value));
        VEC_PUSH(&filler->batch->chunks, chunk);
        *known = filler->batch->chunks.count;
    }
    *number = *known;
    return NULL;
}

static struct error *add_chunk_for(struct filler *filler, const struct sample *sample,
                                   uint64_t *number)
{
    if (filler->chunks.entries.count > MAX_BATCH_SERIES)
        return error_new(ERROR_LIMIT, "the upload has more than %s series",
                         format_count(MAX_BATCH_SERIES).text);
    const struct profile *profile = filler->profile;
    const struct metric *metric = &profile->metrics.items[sample->metric];
    struct series series = {.metric = profile_text(profile, metric->name),
                            .unit = profile_text(profile, metric->unit),
                            .flags = metric->flags};
    for (labels_id id = sample->labels; id && series.labels.count <= MAX_LABELS;
         id = profile->labels.items[id].parent) {
        const struct label_node *node = &profile->labels.items[id];
        char key[MAX_LABEL_KEY_LENGTH + 2]; // long enough for labels_check() to refuse
        snprintf(key, sizeof(key), "%s", profile_text(profile, node->key));
        labels_set(&series.labels, label_key_from(&filler->batch->bodies, key),
                   profile_text(profile, node->value));
    }
    struct error *err = add_chunk(filler, &series, number);
    vec_deinit(&series.labels);
    return err;
}

static struct error *add_point(struct filler *filler, uint64_t chunk_number,
                               const struct sample *sample)
{
    struct point point = {.count = sample->count, .weight = sample->weight};
    TRY(add_stack(filler, sample->stack, &point.key));
    sums_add(&filler->batch->chunks.items[chunk_number - 1].by_stack, point);
    return NULL;
}

static struct error *add_lost_samples(struct filler *filler)
{
    uint64_t lost = profile_counter(filler->profile, COUNTER_LOST);
    if (!lost)
        return NULL;
    struct series series = {.metric = METRIC_LOST, .unit = UNIT_COUNT, .flags = METRIC_EXACT};
    uint64_t number = 0;
    struct error *err = add_chunk(filler, &series, &number);
    vec_deinit(&series.labels);
    return err ? err : add_point(filler, number, &(struct sample){.count = lost, .weight = lost});
}

static struct error *check_totals(const struct batch *batch)
{
    VEC_EACH (chunk, &batch->chunks) {
        struct point total = points_total(&chunk->by_stack.points);
        if (total.count > MAX_CHUNK_TOTAL || total.weight > MAX_CHUNK_TOTAL)
            return error_new(ERROR_LIMIT, "a series of the upload adds up to more than 2^50");
    }
    return NULL;
}

struct error *batch_fill(struct batch *batch, const struct profile *profile,
                         const label_vec *labels)
{
    TRY(labels_check(labels));
    CLEANUP(filler_deinit)
    struct filler filler = {.batch = batch, .profile = profile, .labels = labels};
    filler.locations = xcalloc(profile->locations.count, sizeof(uint32_t));
    filler.stacks = xcalloc(profile->stacks.count, sizeof(uint32_t));
    VEC_EACH (label, labels)
        batch->origin = hash_pair(batch->origin, label_term(label->key, label->value));
    VEC_EACH (sample, &profile->samples) {
        uint64_t *number = map_slot(&filler.chunks, pair_key(sample->labels, sample->metric));
        if (!*number)
            TRY(add_chunk_for(&filler, sample, number));
        TRY(add_point(&filler, *number, sample));
    }
    TRY(add_lost_samples(&filler));
    return check_totals(batch);
}

void batch_deinit(struct batch *batch)
{
    VEC_EACH (chunk, &batch->chunks) {
        vec_deinit(&chunk->terms);
        sums_deinit(&chunk->by_stack);
    }
    vec_deinit(&batch->chunks);
    vec_deinit(&batch->locations);
    vec_deinit(&batch->stacks);
    vec_deinit(&batch->frames);
    arena_deinit(&batch->bodies);
}

size_t batch_size(const struct batch *batch)
{
    size_t size = batch->frames.count * sizeof(*batch->frames.items);
    VEC_EACH (location, &batch->locations)
        size += location->body.size;
    VEC_EACH (chunk, &batch->chunks)
        size += chunk->series_body.size + chunk->by_stack.points.count * sizeof(struct point);
    return size;
}

void batch_encode_stack(const struct batch *batch, const struct batch_stack *stack,
                        const uint64_t *location_keys, struct buffer *body)
{
    for (uint32_t i = 0; i < stack->depth; i++)
        buffer_append_uleb128(body, location_keys[batch->frames.items[stack->first_frame + i]]);
}
