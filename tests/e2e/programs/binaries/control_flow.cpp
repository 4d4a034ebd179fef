/** Usage: control_flow (throw | resume). Throws exceptions, or runs a coroutine. */
#include "../spin.h"

#include <coroutine>
#include <cstring>
#include <stdexcept>

static volatile int sink;

struct Guard {
    ~Guard()
    {
        sink = sink + 1;
    }
};

NOINLINE void thrower()
{
    Guard guard;
    if (sink)
        throw std::runtime_error("thrown");
}

NOINLINE void passer()
{
    Guard guard;
    thrower();
}

NOINLINE void catcher()
{
    for (double start = thread_seconds(); thread_seconds() - start < 0.4;) {
        for (int count = 0; count < 50; count++) {
            try {
                passer();
            } catch (const std::exception &) {
                sink = 1;
            }
        }
    }
}

struct Task {
    struct promise_type {
        Task get_return_object()
        {
            return {std::coroutine_handle<promise_type>::from_promise(*this)};
        }
        std::suspend_always initial_suspend()
        {
            return {};
        }
        std::suspend_always final_suspend() noexcept
        {
            return {};
        }
        void return_void()
        {
        }
        void unhandled_exception()
        {
        }
    };
    std::coroutine_handle<promise_type> handle;
};

NOINLINE void target()
{
    spin(0.05);
}

NOINLINE Task worker(int rounds)
{
    for (int round = 0; round < rounds; round++) {
        target();
        co_await std::suspend_always{};
    }
}

NOINLINE void resumer(Task task)
{
    while (!task.handle.done())
        task.handle.resume();
    task.handle.destroy();
}

int main(int count, char **words)
{
    if (std::strcmp(words[1], "throw") == 0)
        catcher();
    else
        resumer(worker(count + 1));
    return 0;
}
