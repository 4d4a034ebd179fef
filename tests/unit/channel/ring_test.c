#include "channel/ring.h"

#include <pthread.h>
#include <sched.h>

#include "../unit.h"

enum {
    WRITERS = 3,
    RECORDS_EACH = 100000, // several times round the ring
    SIZES = 13,
};

static struct channel channel;
static uint64_t copy[CHANNEL_MAX_RECORD_WORDS];
static struct channel_record *const record_copy = (struct channel_record *)copy;

static size_t size_of(uint64_t number)
{
    return sizeof(struct channel_record) + number % SIZES * sizeof(uint64_t);
}

static void *write_records(void *writer)
{
    for (uint64_t number = 0; number < RECORDS_EACH; number++) {
        struct channel_record *record;
        while (!(record = channel_reserve(&channel, size_of(number))))
            sched_yield();
        record->tid = (uint32_t)(uintptr_t)writer;
        record->time_ns = number;
        channel_commit(record, CHANNEL_SAMPLE);
    }
    return NULL;
}

static struct channel_reader new_reader(void)
{
    return (struct channel_reader){.channel = &channel, .position = channel.tail};
}

TEST(every_writers_records_arrive_once_and_in_order)
{
    struct channel_reader reader = new_reader();
    pthread_t writers[WRITERS];
    uint64_t expected[WRITERS] = {0};
    for (uintptr_t i = 0; i < WRITERS; i++)
        assert_int_equal(pthread_create(&writers[i], NULL, write_records, (void *)i), 0);
    for (int left = WRITERS * RECORDS_EACH; left > 0; sched_yield()) {
        enum channel_read result;
        channel_read_begin(&reader, false);
        for (; (result = channel_read(&reader, record_copy)) == CHANNEL_READ_RECORD; left--) {
            assert_true(record_copy->tid < WRITERS);
            assert_int_equal(record_copy->time_ns, expected[record_copy->tid]++);
            assert_int_equal(record_copy->words * sizeof(uint64_t), size_of(record_copy->time_ns));
        }
        assert_int_equal(result, CHANNEL_READ_EMPTY);
        channel_read_release(&reader);
    }
    for (size_t i = 0; i < WRITERS; i++)
        pthread_join(writers[i], NULL);
}

TEST(an_unfinished_record_is_waited_for_until_its_writer_is_gone)
{
    struct channel_reader reader = new_reader();
    assert_non_null(channel_reserve(&channel, size_of(3)));
    channel_commit(channel_reserve(&channel, size_of(0)), CHANNEL_FREE);
    channel_read_begin(&reader, false);
    assert_int_equal(channel_read(&reader, record_copy), CHANNEL_READ_EMPTY);
    channel_read_begin(&reader, true);
    assert_int_equal(channel_read(&reader, record_copy), CHANNEL_READ_RECORD);
    assert_int_equal(record_copy->kind, CHANNEL_FREE);
    channel_read_release(&reader);
}

TEST(a_record_that_reaches_past_the_head_is_corrupt)
{
    struct channel_reader reader = new_reader();
    struct channel_record *record = channel_reserve(&channel, size_of(0));
    record->words++;
    channel_commit(record, CHANNEL_FREE);
    channel_read_begin(&reader, false);
    assert_int_equal(channel_read(&reader, record_copy), CHANNEL_READ_CORRUPT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_writers_records_arrive_once_and_in_order),
        cmocka_unit_test(an_unfinished_record_is_waited_for_until_its_writer_is_gone),
        cmocka_unit_test(a_record_that_reaches_past_the_head_is_corrupt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
