/* The CPU time that the kernel charges to a target: the truth that sampled time is held against. */
#pragma once

#include "capture/source.h"

struct cpu_time {
    uint64_t user_ns;
    uint64_t system_ns;
};

struct cpu_account;

/** `target` must outlive it. For a command, create it while that is held. It starts closed. */
struct cpu_account *cpu_account_create(const struct capture_target *target);
void cpu_account_destroy(struct cpu_account *account);

/** Time is charged only while the account is open. */
void cpu_account_set_open(struct cpu_account *account, bool open);

/** Call this often: what others' processes have used cannot be read once they have ended. */
void cpu_account_watch(struct cpu_account *account);

/** What has been charged since the account was made. */
struct cpu_time cpu_account_charged(struct cpu_account *account);

/** All that the target has ever used, whether the account was open or not. */
uint64_t cpu_account_used_ns(struct cpu_account *account);
