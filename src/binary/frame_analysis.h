/*
 * Works out the stack frame at each instruction of code that has no unwind rules, such as musl.
 *
 * At a return, and at the entry of a function, the frame is just the return address. From there
 * the pushes and pops give its size: first backward from returns, which a call that never returns
 * cannot mislead, then forward into what is left. What neither pass reaches stays unknown.
 */
#pragma once

#include "base/vec.h"
#include "binary/stack_effect.h"

enum frame_kind {
    FRAME_UNKNOWN,
    FRAME_BY_STACK_POINTER,
    FRAME_BY_FRAME_POINTER,
    FRAME_ROOT,
    FRAME_OF_SIGNAL, // left to the unwinder, which knows the trampoline by its bytes
};

/** Just before an instruction runs. */
struct frame_state {
    enum frame_kind kind;
    int32_t size;               // from the stack pointer up, the return address included
    int32_t frame_pointer_slot; // how far below the frame's top it is saved; 0 if it is not
};

struct analysed_instruction {
    uint64_t address;
    uint64_t target;
    struct stack_effect effect;
    struct frame_state state;
    uint8_t size;
    bool starts_function;
    bool is_jumped_to;
};

typedef VEC(struct analysed_instruction) analysed_code;

/** Appends the instructions of a stretch of `elf`. Add stretches in rising order. */
void frame_analysis_add(analysed_code *code, const struct elf_file *elf, struct elf_addr start,
                        uint64_t size);

/** Sets `state` and `starts_function` wherever they can be known. */
void frame_analysis_run(analysed_code *code, const struct elf_file *elf);
