#include "capture/event_queue.h"

#include <string.h>

enum {
    MAX_PARTS = 4
};

/** The fields of an event that point to borrowed bytes. Parts that need alignment come first. */
struct parts {
    struct part {
        size_t field_offset;
        const void *bytes;
        size_t size;
    } items[MAX_PARTS];
    size_t count;
    size_t total_size;
};

static void add_part(struct parts *parts, size_t field_offset, const void *bytes, size_t size)
{
    if (!bytes)
        return;
    parts->items[parts->count++] = (struct part){field_offset, bytes, size};
    parts->total_size += size;
}

#define ADD_BYTES(field, size) \
    add_part(&parts, offsetof(struct raw_event, field), event->field, size)
#define ADD_TEXT(field) ADD_BYTES(field, event->field ? strlen(event->field) + 1 : 0)

static struct parts find_parts(const struct raw_event *event)
{
    struct parts parts = {0};
    switch (event->kind) {
    case RAW_SAMPLE:
        ADD_BYTES(sample.user_pcs, event->sample.user_pc_count * sizeof(uint64_t));
        ADD_BYTES(sample.kernel_pcs, event->sample.kernel_pc_count * sizeof(uint64_t));
        ADD_BYTES(sample.stack, event->sample.stack_size);
        ADD_BYTES(sample.interrupted.data, event->sample.interrupted.size);
        break;
    case RAW_MAPPING:
        ADD_TEXT(mapping.path);
        break;
    case RAW_EXEC:
    case RAW_COMM:
        ADD_TEXT(comm);
        break;
    case RAW_LABEL:
        ADD_TEXT(label.key);
        ADD_TEXT(label.value);
        break;
    case RAW_WARNING:
        ADD_TEXT(warning);
        break;
    default:
        break;
    }
    return parts;
}

void event_queue_push(struct event_queue *queue, const struct raw_event *event)
{
    struct parts parts = find_parts(event);
    size_t size = sizeof(struct queued_event) + parts.total_size;
    struct queued_event *copy = xmalloc(size);
    copy->sequence = queue->next_sequence++;
    copy->size = size;
    copy->event = *event;
    char *next = (char *)copy->payload;
    for (const struct part *part = parts.items; part < parts.items + parts.count; part++) {
        memcpy(next, part->bytes, part->size);
        memcpy((char *)&copy->event + part->field_offset, &next, sizeof(next));
        next += part->size;
    }
    VEC_PUSH(&queue->events, copy);
    queue->size += size;
}

void event_queue_move(struct event_queue *from, struct event_queue *to, uint64_t until_ns)
{
    size_t kept = 0;
    VEC_EACH (queued, &from->events) {
        if ((*queued)->event.time_ns > until_ns) {
            from->events.items[kept++] = *queued;
            continue;
        }
        VEC_PUSH(&to->events, *queued);
        to->size += (*queued)->size;
        from->size -= (*queued)->size;
    }
    from->events.count = kept;
}

static int compare_events(const void *left, const void *right)
{
    const struct queued_event *a = *(struct queued_event *const *)left;
    const struct queued_event *b = *(struct queued_event *const *)right;
    if (a->event.time_ns != b->event.time_ns)
        return COMPARE(a->event.time_ns, b->event.time_ns);
    return COMPARE(a->sequence, b->sequence);
}

void event_queue_sort(struct event_queue *queue)
{
    VEC_SORT(&queue->events, compare_events);
}

void event_queue_deinit(struct event_queue *queue)
{
    VEC_EACH (queued, &queue->events)
        free(*queued);
    vec_deinit(&queue->events);
    queue->size = 0;
}
