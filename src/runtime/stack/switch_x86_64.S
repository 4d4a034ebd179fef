/* trace_call_on_stack(argument, function, stack_top): see trace.c. */
#include <cet.h>

    .text
    .globl trace_call_on_stack
    .hidden trace_call_on_stack
    .type trace_call_on_stack, @function
trace_call_on_stack:
    .cfi_startproc
    _CET_ENDBR
    push %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov %rdx, %rsp
    call *%rsi
    leave
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
    .size trace_call_on_stack, . - trace_call_on_stack

    .section .note.GNU-stack, "", @progbits
