/* The few kernel types that the programs read. libbpf relocates each field at load time (CO-RE). */
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

/* Verified once on its own, not again at each call. Pointer arguments must be checked for NULL. */
#define VERIFIED_ALONE __attribute__((noinline))

/* Hides a value from the compiler, which would else turn arithmetic to branches or drop checks. */
#define OPAQUE(value) __asm__ volatile("" : "+r"(value))

enum {
    LOOP_NEXT,
    LOOP_DONE
}; // what bpf_loop()'s callback returns

/* Constants of linux/sched.h, which type information leaves out. */
enum {
    PF_IO_WORKER = 0x10,
    PF_FORKNOEXEC = 0x40,
    PF_KTHREAD = 0x200000,
    TASK_RUNNING = 0,
    TASK_STOPPED_OR_TRACED = 0xc,
    TASK_DEAD = 0x80,
    MAX_PID_NAMESPACE_LEVEL = 32,
};

/* The layout of x86-64's struct pt_regs, which is fixed by ptrace. */
struct saved_regs {
    uint64_t r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
    uint64_t orig_ax, ip, cs, flags, sp, ss;
};

enum {
    USER_CS_64_BIT = 0x33,
    PRIVILEGE_MASK = 3
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head {
    struct list_head *next;
};

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct mm_struct {
    unsigned long exec_vm;
    unsigned long start_stack;
};

struct thread_struct {
    unsigned long fsbase;
};

struct return_instance {
    unsigned long stack;
    unsigned long orig_ret_vaddr;
    struct return_instance *next;
};

struct uprobe_task {
    struct return_instance *return_instances;
};

struct kernfs_node;

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
};

struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
};

struct cgrp_cset_link {
    struct cgroup *cgrp;
    struct list_head cgrp_link;
};

struct css_set {
    struct list_head cgrp_links;
};

struct inode {
    void *i_private;
};

struct file {
    struct inode *f_inode;
};

struct fdtable {
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
};

typedef struct {
    unsigned long sig[1];
} sigset_t;

struct task_struct {
    unsigned int __state;
    unsigned int flags;
    unsigned int ptrace;
    int exit_state;
    int pid;
    int tgid;
    unsigned in_execve : 1;
    unsigned in_iowait : 1;
    struct mm_struct *mm;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    struct files_struct *files;
    struct css_set *cgroups;
    struct uprobe_task *utask;
    uint64_t self_exec_id;
    sigset_t blocked;
    unsigned long sas_ss_sp;
    size_t sas_ss_size;
    struct thread_struct thread;
};

struct bpf_iter__task {
    struct task_struct *task;
};

#pragma clang attribute pop

/* The context of a perf_event program: struct bpf_perf_event_data. */
struct overflow {
    struct saved_regs regs;
    uint64_t sample_period;
};
