/* Sending each distinct stack once, under a key by which later records name it. */
#pragma once

#include "capture/bpf/kernel/sample.h"

enum {
    SENT_STACK_BITS = 12
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1 << SENT_STACK_BITS);
    __type(key, uint32_t);
    __type(value, uint64_t);
} sent_stacks SEC(".maps");

/* Keys with this bit are hashes of walked stacks. Others are thread ids, and get redefined. */
#define HASHED_STACK_KEY (1ULL << 62)

static long hash_frame(uint32_t index, struct scratch **holder)
{
    struct scratch *scratch = *holder;
    if (index >= MAX_SAMPLE_WORDS)
        return LOOP_DONE;
    uint64_t key = (scratch->sample.stack_key ^ scratch->words[index]) * UNWIND_HASH_MULTIPLIER;
    scratch->sample.stack_key = key ^ key >> 32;
    return LOOP_NEXT;
}

/* Sends the stack in `scratch` unless the host has it, and returns its key, or 0. */
VERIFIED_ALONE uint64_t define_stack(struct scratch *scratch)
{
    if (!scratch)
        return 0;
    struct ebpf_sample *sample = &scratch->sample;
    if (sample->form != EBPF_STACK_WALKED) {
        uint64_t key = sample->stack_key = sample->tid;
        return sample_send(scratch) ? key : 0;
    }
    sample->stack_key = scratch->cache_owner;
    bpf_loop(sample->user_words, hash_frame, &scratch, 0);
    uint64_t key = sample->stack_key = sample->stack_key % HASHED_STACK_KEY | HASHED_STACK_KEY;
    uint32_t slot = unwind_key_slot(key, SENT_STACK_BITS);
    uint64_t *sent = bpf_map_lookup_elem(&sent_stacks, &slot);
    if (!sent || *sent == key) {
        sample_drop(scratch);
        return key;
    }
    if (!sample_send(scratch))
        return 0;
    *sent = key;
    return key;
}
