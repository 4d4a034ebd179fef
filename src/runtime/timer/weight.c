#include "runtime/timer/weight.h"

#include "runtime/system.h"

enum {
    ALLOWANCE_TICKS = 2,
    FAMILY_COUNT = UINT8_MAX + 1,
};

static _Atomic int64_t left_balances_ns[FAMILY_COUNT];

struct weight_account weight_account_open(uint64_t thread_main, uint64_t clock_ns)
{
    return (struct weight_account){
        .has_clock = true, .family = (uint8_t)hash_mix(0, thread_main), .clock_ns = clock_ns};
}

static int64_t clamp(int64_t value, int64_t low, int64_t high)
{
    return value < low ? low : value > high ? high : value;
}

uint64_t weight_of_tick(struct weight_account *account, uint64_t clock_ns, uint64_t tick_ns)
{
    if (!account->has_inherited)
        account->balance_ns += atomic_exchange(&left_balances_ns[account->family], 0);
    account->balance_ns += (int64_t)(account->has_clock ? clock_ns - account->clock_ns : tick_ns);
    account->clock_ns = clock_ns;
    account->has_clock = account->has_inherited = true;

    int64_t allowance_ns = ALLOWANCE_TICKS * (int64_t)tick_ns;
    int64_t kept_ns = clamp(account->balance_ns - (int64_t)tick_ns, -allowance_ns, allowance_ns);
    int64_t weight_ns = clamp(account->balance_ns - kept_ns, 0, INT64_MAX);
    account->balance_ns -= weight_ns;
    return (uint64_t)weight_ns;
}

void weight_account_close(const struct weight_account *account, uint64_t clock_ns)
{
    left_balances_ns[account->family] +=
        account->balance_ns + (int64_t)(clock_ns - account->clock_ns);
}

void weight_after_fork(void)
{
    for (size_t family = 0; family < FAMILY_COUNT; family++)
        left_balances_ns[family] = 0;
}
