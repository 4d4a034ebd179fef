#include "capture/runtime/sent_stack.h"

#include "channel/protocol.h"

static void describe_copy(const struct channel_stack_copy *copy, size_t stack_size,
                          struct raw_sample *sample)
{
    sample->stack_kind = RAW_STACK_COPY;
    memcpy(sample->regs.value, copy->registers, sizeof(sample->regs.value));
    sample->regs.known = (uint32_t)(copy->known_registers & UNWIND_ALL_REGS) | 1U << UNWIND_REG_PC |
                         1U << UNWIND_REG_SP;
    sample->stack_address = copy->registers[UNWIND_REG_SP];
    sample->stack = (const uint8_t *)copy->stack;
    sample->stack_size = stack_size;
}

void sent_stack_describe(const struct sent_stack *stack, struct raw_sample *sample)
{
    size_t size = stack->word_count * sizeof(*stack->words);
    if (stack->stop == CHANNEL_STOP_COPIED && size >= sizeof(struct channel_stack_copy)) {
        describe_copy((const void *)stack->words, size - sizeof(struct channel_stack_copy), sample);
        return;
    }
    bool is_known_stop = stack->stop > UNWIND_CONTINUE && stack->stop < UNWIND_STOP_COUNT;
    sample->stop = is_known_stop ? (enum unwind_stop)stack->stop : UNWIND_BAD_FRAME;
    sample->stack_kind = stack->stop == UNWIND_REACHED_ROOT ? RAW_STACK_WHOLE : RAW_STACK_TRUNCATED;
    sample->user_pcs = stack->words;
    sample->user_pc_count = (uint32_t)stack->word_count;
}
