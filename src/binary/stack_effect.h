/* What one instruction does to the stack, and where control goes after it. */
#pragma once

#include "binary/disassemble.h"

enum control_flow {
    FLOW_NEXT,
    FLOW_BRANCH, // to the next instruction or the target
    FLOW_JUMP,
    FLOW_CALL,
    FLOW_RETURN,
    FLOW_UNKNOWN, // an indirect jump, a trap, or no instruction at all
};

enum instruction_role {
    ROLE_NONE,
    ROLE_PADDING,
    ROLE_PUSHES_FRAME_POINTER,
    ROLE_POPS_FRAME_POINTER,
    ROLE_SETS_FRAME_POINTER,
    ROLE_CLEARS_FRAME_POINTER,
    ROLE_SYSTEM_CALL,
    ROLE_ASKS_FOR_SIGRETURN,
};

#define GROWTH_UNKNOWN INT32_MIN

struct stack_effect {
    int32_t growth; // in bytes; a call counts as returned
    uint8_t flow;   // enum control_flow
    uint8_t role;   // enum instruction_role
};

struct stack_effect stack_effect_of(const struct instruction *instruction);
