#include "runtime/timer/sampler.h"

#include "channel/tick.h"
#include "runtime/stack/copy.h"
#include "runtime/system.h"
#include "runtime/timer/signal.h"
#include "runtime/timer/thread_timer.h"
#include "runtime/timer/weight.h"
#include "runtime/writer.h"

#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static atomic_bool is_started;
static bool feeds_recorder;
static timer_listener *_Atomic extra_listener;
static uint64_t tick_ns;
static uint64_t period_ns;
static uint32_t main_tid;
static pthread_key_t thread_end_key;

static PER_THREAD struct thread_state {
    int timer;
    bool has_timer;
    bool was_signalled;
    struct weight_account account;
    uint64_t credit_ns; // weight that does not fill a period yet
    char name[CHANNEL_NAME_SIZE];
} thread;

/** How many periods have ended since the thread's last signal. */
static uint64_t count_periods(void)
{
    // With a random phase, even a thread that is shorter than a period has its fair chance.
    if (!thread.was_signalled)
        thread.credit_ns = system_random() % period_ns;
    thread.was_signalled = true;
    thread.credit_ns += weight_of_tick(&thread.account, thread_timer_clock_ns(), tick_ns);
    uint64_t periods = thread.credit_ns / period_ns;
    thread.credit_ns %= period_ns;
    return periods;
}

static void send_name_if_changed(void)
{
    char name[CHANNEL_NAME_SIZE] = {0};
    SYSTEM_CALL(SYS_prctl, PR_GET_NAME, name);
    if (memcmp(name, thread.name, sizeof(name)) == 0)
        return;
    struct channel_thread_name *record = writer_reserve(sizeof(*record), CHANNEL_LOST_SAMPLES);
    if (!record)
        return;
    memcpy(thread.name, name, sizeof(name));
    memcpy(record->name, name, sizeof(name));
    channel_commit(&record->record, CHANNEL_THREAD_NAME);
}

static void send_sample(struct trace *trace, uint64_t periods)
{
    uint64_t stop = copy_stack_if_unsure(trace) ? CHANNEL_STOP_COPIED : (uint64_t)trace->stop;
    send_name_if_changed();
    size_t frames_size = trace->depth * sizeof(*trace->frames);
    struct channel_sample *sample =
        writer_reserve(sizeof(*sample) + frames_size, CHANNEL_LOST_SAMPLES);
    if (!sample)
        return;
    sample->weight_ns = periods * period_ns;
    sample->stop = stop;
    memcpy(sample->frames, trace->frames, frames_size);
    channel_commit(&sample->record, CHANNEL_SAMPLE);
}

static void publish_main_clock(struct channel *channel)
{
    if (channel && system_thread_id() == main_tid)
        channel->main_clock_ns = thread.account.clock_ns - (uint64_t)thread.account.balance_ns;
}

static void deliver(struct trace *trace, uint64_t periods)
{
    timer_listener *listener = extra_listener;
    if (listener)
        listener(trace, periods);
    if (feeds_recorder)
        send_sample(trace, periods);
}

static void stop_own_timer(void)
{
    if (thread.has_timer)
        thread_timer_delete(thread.timer);
    thread.has_timer = false;
}

static void on_tick(const ucontext_t *context)
{
    struct channel *channel = feeds_recorder ? writer_channel() : NULL;
    if (!channel && !extra_listener) {
        stop_own_timer(); // the program has outlived the recording
        return;
    }
    uint64_t periods = count_periods();
    publish_main_clock(channel);
    if (periods && !trace_interrupted(context, deliver, periods))
        writer_count_loss(CHANNEL_LOST_SAMPLES);
}

static void on_thread_end(void *unused)
{
    (void)unused;
    stop_own_timer();
    weight_account_close(&thread.account, thread_timer_clock_ns());
    if (feeds_recorder) {
        send_name_if_changed();
        writer_send_mark(CHANNEL_THREAD_END);
    }
}

/** `clock_ns` is where the thread's CPU clock stands. */
static void start_own_timer(uint64_t thread_main, uint64_t clock_ns)
{
    thread = (struct thread_state){.account = weight_account_open(thread_main, clock_ns)};
    thread.timer = thread_timer_create(system_thread_id());
    thread.has_timer = thread.timer >= 0;
    if (!thread.has_timer)
        writer_count_loss(CHANNEL_LOST_THREADS);
    pthread_setspecific(thread_end_key, &thread);
    timer_signal_unblock();
}

/** The time that the process took to get here has no stack, but must be accounted for. */
static void start_first_timer(void)
{
    uint64_t clock_ns = thread_timer_clock_ns();
    main_tid = (uint32_t)SYSTEM_CALL(SYS_getpid, 0);
    struct channel_startup *startup =
        feeds_recorder ? writer_reserve(sizeof(*startup), CHANNEL_LOST_OTHER) : NULL;
    if (startup) {
        startup->clock_ns = clock_ns;
        startup->period_ns = period_ns;
        channel_commit(&startup->record, CHANNEL_STARTUP);
    }
    start_own_timer(0, clock_ns);
    publish_main_clock(feeds_recorder ? writer_channel() : NULL);
}

static void start(uint64_t frequency_hz)
{
    if (is_started || pthread_key_create(&thread_end_key, on_thread_end) != 0)
        return;
    tick_ns = channel_tick_ns();
    period_ns = NS_PER_SECOND / (frequency_hz ? frequency_hz : 1);
    if (period_ns < tick_ns)
        period_ns = tick_ns;
    timer_signal_claim(on_tick);
    is_started = true;
    start_first_timer();
}

void timer_start_for_recorder(uint64_t frequency_hz)
{
    feeds_recorder = true;
    start(frequency_hz);
}

void timer_start_for_listener(uint64_t frequency_hz, timer_listener *listener)
{
    extra_listener = listener;
    if (is_started)
        return;
    start(frequency_hz);
    // A thread that starts just now may get two timers. Its weights still follow its clock.
    if (is_started)
        thread_timer_create_for_others();
}

bool timer_is_started(void)
{
    return is_started;
}

uint64_t timer_period_ns(void)
{
    return period_ns;
}

void timer_add_thread(uint64_t thread_main)
{
    if (feeds_recorder)
        writer_send_mark(CHANNEL_THREAD_START);
    start_own_timer(thread_main, 0);
}

void timer_after_fork(void)
{
    weight_after_fork();
    if (is_started && (extra_listener || writer_is_connected()))
        start_first_timer();
    else
        thread.has_timer = false;
}
