#include "inspect/values/machine.h"

#include <string.h>
#include <sys/user.h>

#define FIRST_SSE_REGISTER 17
#define SSE_REGISTER_COUNT 16
#define SSE_REGISTER_SIZE 16

#define OPCODE_REX_B 0x41
#define OPCODE_POP 0x58 // plus a register's number
#define OPCODE_POP_MASK 0xf8
#define OPCODE_RETURN 0xc3

struct piece machine_register(const struct value_frame *frame, uint64_t number)
{
    if (unwind_regs_has(&frame->regs, number))
        return piece_of_word(frame->regs.value[number]);
    uint64_t sse = number - FIRST_SSE_REGISTER;
    if (sse >= SSE_REGISTER_COUNT || !frame->float_regs)
        return (struct piece){.kind = PIECE_MISSING};
    struct piece piece = {.kind = PIECE_IN_BYTES, .size = SSE_REGISTER_SIZE};
    memcpy(piece.bytes, (const uint8_t *)frame->float_regs->xmm_space + sse * SSE_REGISTER_SIZE,
           SSE_REGISTER_SIZE);
    return piece;
}

static bool is_leaving(const struct value_frame *frame, const struct target_memory *memory)
{
    uint64_t address = frame->address.value + frame->load_bias;
    uint8_t code[2] = {0};
    // In a caller, the address is the last byte of a call.
    if (address != frame->regs.value[UNWIND_REG_PC])
        return false;
    memory->read(memory->context, address, code, sizeof(code));
    uint8_t opcode = code[code[0] == OPCODE_REX_B];
    return (opcode & OPCODE_POP_MASK) == OPCODE_POP || opcode == OPCODE_RETURN;
}

bool machine_holds_frame_base(const struct value_frame *frame, const struct target_memory *memory,
                              uint64_t number)
{
    // Above a frame pointer lie only the caller's, and the return address.
    if (number == UNWIND_REG_FP && frame->cfa)
        return frame->regs.value[UNWIND_REG_FP] + 2 * sizeof(uint64_t) == frame->cfa;
    return !is_leaving(frame, memory);
}
