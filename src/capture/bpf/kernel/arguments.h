/* Counting the values that a probe's arguments take. */
#pragma once

#include "capture/bpf/kernel/counting.h"

enum {
    MIN_GUESSED_TEXT = 2,
    CHECKED_TEXT = 8, // how much of an untyped argument's text must be printable
};

/* A value that is seldom seen makes way, so a common one is kept whenever it first appears. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, EBPF_MAX_VALUES);
    __type(key, struct ebpf_value);
    __type(value, uint64_t);
} values SEC(".maps");

static __always_inline uint64_t read_register(uint64_t regs, uint8_t reg)
{
    uint64_t word = 0;
    if (reg != EBPF_NO_REGISTER)
        bpf_probe_read_kernel(&word, sizeof(word), (uint64_t *)regs + reg);
    return word;
}

static __always_inline bool read_argument(const struct ebpf_argument *argument, uint64_t regs,
                                          uint64_t *word)
{
    uint64_t direct = read_register(regs, argument->reg) + argument->offset;
    uint64_t size = argument->size;
    OPAQUE(size);
    *word = 0;
    if (size > sizeof(*word))
        return false;
    if (argument->is_indirect)
        return bpf_probe_read_user(word, size, (void *)direct) == 0;
    *word = size < sizeof(*word) ? direct & ~(UINT64_MAX << size * 8) : direct;
    return true;
}

static __always_inline enum ebpf_value_form read_text(const struct ebpf_argument *argument,
                                                      uint64_t regs, uint64_t address, char *text)
{
    if (argument->kind != EBPF_ARGUMENT_COUNTED_TEXT) {
        long size = bpf_probe_read_user_str(text, EBPF_VALUE_SIZE, (void *)address);
        char next = 0;
        if (size == EBPF_VALUE_SIZE)
            bpf_probe_read_user(&next, 1, (char *)address + EBPF_VALUE_SIZE - 1);
        return size <= 0 ? EBPF_VALUE_UNREADABLE : next ? EBPF_VALUE_CUT_TEXT : EBPF_VALUE_TEXT;
    }
    uint64_t length = read_register(regs, argument->length_reg);
    bool is_cut = length >= EBPF_VALUE_SIZE;
    length = is_cut ? EBPF_VALUE_SIZE - 1 : length;
    OPAQUE(length);
    if (length >= EBPF_VALUE_SIZE || bpf_probe_read_user(text, length, (void *)address) != 0)
        return EBPF_VALUE_UNREADABLE;
    return is_cut ? EBPF_VALUE_CUT_TEXT : EBPF_VALUE_TEXT;
}

static __always_inline bool looks_like_text(const char *text)
{
    for (int i = 0; i < CHECKED_TEXT; i++) {
        if (!text[i])
            return i >= MIN_GUESSED_TEXT;
        if ((text[i] < ' ' || text[i] > '~') && text[i] != '\n' && text[i] != '\t')
            return false;
    }
    return true;
}

/* `regs` is the kernel address of the thread's struct pt_regs. */
VERIFIED_ALONE int count_argument(const struct ebpf_argument *argument, uint32_t probe,
                                  uint64_t regs)
{
    if (!argument)
        return 0;
    struct ebpf_value value = {probe, argument->number, EBPF_VALUE_INTEGER, .text = {0}};
    uint64_t word;
    if (!read_argument(argument, regs, &word))
        value.form = EBPF_VALUE_UNREADABLE;
    else if (argument->kind != EBPF_ARGUMENT_INTEGER &&
             (word || argument->kind == EBPF_ARGUMENT_COUNTED_TEXT))
        value.form = read_text(argument, regs, word, value.text);
    if (argument->kind == EBPF_ARGUMENT_UNTYPED && !looks_like_text(value.text)) {
        __builtin_memset(value.text, 0, sizeof(value.text));
        value.form = EBPF_VALUE_INTEGER;
    }
    if (value.form == EBPF_VALUE_INTEGER)
        value.integer = word;
    count_in(&values, &value);
    return 0;
}

VERIFIED_ALONE int count_arguments(const struct ebpf_site *site, uint64_t regs)
{
    for (int i = 0; site && i < EBPF_MAX_ARGUMENTS && site->arguments[i].kind; i++)
        count_argument(&site->arguments[i], site->probe, regs);
    return 0;
}

/* A constant that the program has yet to touch is not in its page tables. This may sleep. */
static __always_inline void fault_in_texts(const struct ebpf_site *site, uint64_t regs)
{
    for (int i = 0; i < EBPF_MAX_ARGUMENTS && site->arguments[i].kind; i++) {
        uint64_t address;
        char byte;
        if (site->arguments[i].kind == EBPF_ARGUMENT_INTEGER ||
            !read_argument(&site->arguments[i], regs, &address) || address < EBPF_PAGE_SIZE)
            continue;
        bpf_copy_from_user(&byte, 1, (char *)address);
        bpf_copy_from_user(&byte, 1, (char *)address + EBPF_VALUE_SIZE - 1);
    }
}
