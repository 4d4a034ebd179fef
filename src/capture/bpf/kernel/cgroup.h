/* Membership of a cgroup or its descendants, in any hierarchy of version 1 or 2. */
#pragma once

#include "capture/bpf/kernel/maps.h"

enum {
    MAX_HIERARCHIES = 32,
    MAX_CGROUP_DEPTH = 32
};

VERIFIED_ALONE int cgroup_is_below_target(uint64_t address)
{
    struct cgroup *cgroup = (struct cgroup *)address;
    for (int depth = 0; depth < MAX_CGROUP_DEPTH && cgroup; depth++) {
        if ((uint64_t)BPF_CORE_READ(cgroup, kn) == control.cgroup_node)
            return true;
        cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
    }
    return false;
}

/* A task's css_set lists its cgroup in each hierarchy. */
VERIFIED_ALONE int cgroup_set_has_target(uint64_t address)
{
    struct list_head *head = &((struct css_set *)address)->cgrp_links;
    struct list_head *node = BPF_CORE_READ(head, next);
    for (int count = 0; count < MAX_HIERARCHIES && node && node != head; count++) {
        struct cgrp_cset_link *link = NULL;
        link = (void *)node - __builtin_preserve_field_info(link->cgrp_link, BPF_FIELD_BYTE_OFFSET);
        if (cgroup_is_below_target((uint64_t)BPF_CORE_READ(link, cgrp)))
            return true;
        node = BPF_CORE_READ(node, next);
    }
    return false;
}

/* The host runs this once, with a descriptor of the cgroup's folder that it keeps open. */
SEC("raw_tp")
int select_cgroup(uint64_t *arguments)
{
    struct task_struct *host = (struct task_struct *)bpf_get_current_task();
    struct file **files = BPF_CORE_READ(host, files, fdt, fd);
    struct file *folder = NULL;
    bpf_probe_read_kernel(&folder, sizeof(folder), files + arguments[0]);
    control.cgroup_node = (uint64_t)BPF_CORE_READ(folder, f_inode, i_private);
    return 0;
}
