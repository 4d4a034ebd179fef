#include "channel/ring.h"

#include <string.h>

enum {
    WORD = sizeof(uint64_t),
    PREFETCH_WORDS = 64,
    HEADER_WORDS = sizeof(struct channel_record) / WORD,
};

static struct channel_record *record_at(struct channel *channel, uint64_t position)
{
    return (struct channel_record *)&channel->ring[position % CHANNEL_RING_WORDS];
}

static uint64_t words_before_wrap(uint64_t position)
{
    return CHANNEL_RING_WORDS - position % CHANNEL_RING_WORDS;
}

static struct channel_record *mark_size(struct channel *channel, uint64_t position, uint64_t words)
{
    struct channel_record *record = record_at(channel, position);
    __atomic_store_n(&record->words, (uint16_t)words, __ATOMIC_RELAXED);
    return record;
}

struct channel_record *channel_reserve(struct channel *channel, size_t size)
{
    uint64_t words = (size + WORD - 1) / WORD;
    uint64_t head = atomic_load_explicit(&channel->head, memory_order_relaxed);
    uint64_t padding;
    do {
        padding = words > words_before_wrap(head) ? words_before_wrap(head) : 0;
        uint64_t tail = atomic_load_explicit(&channel->tail, memory_order_acquire);
        if (head + padding + words > tail + CHANNEL_RING_WORDS)
            return NULL;
    } while (!atomic_compare_exchange_weak(&channel->head, &head, head + padding + words));

    // The reader's core wrote those lines last, and a later atomic step would wait for them.
    __builtin_prefetch(record_at(channel, head + PREFETCH_WORDS), 1);
    if (padding)
        channel_commit(mark_size(channel, head, padding), CHANNEL_PADDING);
    return mark_size(channel, head + padding, words);
}

void channel_read_begin(struct channel_reader *reader, bool writers_gone)
{
    uint64_t ready = atomic_load(&reader->channel->head) - reader->position;
    reader->limit = reader->position + (ready < CHANNEL_RING_WORDS ? ready : CHANNEL_RING_WORDS);
    reader->writers_gone = writers_gone;
}

enum channel_read channel_read(struct channel_reader *reader, struct channel_record *copy)
{
    while (reader->position < reader->limit) {
        struct channel_record *shared = record_at(reader->channel, reader->position);
        uint16_t kind = __atomic_load_n(&shared->kind, __ATOMIC_ACQUIRE);
        uint16_t words = __atomic_load_n(&shared->words, __ATOMIC_RELAXED);
        if (kind == CHANNEL_PENDING && !reader->writers_gone)
            break;
        // A writer that died before it stored its size left nothing but zeros.
        if (kind == CHANNEL_PENDING && words == 0)
            words = 1;

        bool has_content = kind != CHANNEL_PENDING && kind != CHANNEL_PADDING;
        if (words < (has_content ? HEADER_WORDS : 1) || words > CHANNEL_MAX_RECORD_WORDS ||
            words > words_before_wrap(reader->position) || words > reader->limit - reader->position)
            return CHANNEL_READ_CORRUPT;

        if (has_content)
            memcpy(copy, shared, (size_t)words * WORD);
        memset(shared, 0, (size_t)words * WORD);
        reader->position += words;
        if (has_content) {
            copy->words = words;
            copy->kind = kind;
            return CHANNEL_READ_RECORD;
        }
    }
    return CHANNEL_READ_EMPTY;
}

void channel_read_release(struct channel_reader *reader)
{
    atomic_store_explicit(&reader->channel->tail, reader->position, memory_order_release);
}
