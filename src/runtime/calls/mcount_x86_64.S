/*
 * The entry points of -pg. They run between a function's entry and its use of its arguments, so
 * they change no register but r11 and the flags.
 */
#include "runtime/calls/arcs.h"

#include <cet.h>

#define VECTOR_STATE 0xe7   /* for XSAVE: x87, SSE, AVX and AVX-512 */
#define VECTOR_BYTES 2688   /* the room that these take */
#define XSAVE_HEADER 512    /* 64 bytes that must start as zero */
#define CPUID_OSXSAVE 27

.macro save register
    push \register
    .cfi_adjust_cfa_offset 8
.endm

.macro restore register
    pop \register
    .cfi_adjust_cfa_offset -8
.endm

/* `caller` holds the return address of the function that is being entered. */
.macro entry_point name, next, caller
    .globl \name
    .type \name, @function
    .p2align 6
\name:
    .cfi_startproc
    _CET_ENDBR
    mov \next(%rip), %r11
    test %r11, %r11
    jnz 4f
    save %rax
    save %rsi
    save %rdi
    mov \caller, %rdi
    mov 24(%rsp), %rsi
    dec %rdi
    dec %rsi

    /* The same search as find_slot() in arcs.c. */
    mov arc_index@gottpoff(%rip), %r11
    mov %fs:(%r11), %r11
    lea (%rdi,%rsi,8), %rax
    imul $ARC_HASH_FACTOR, %rax
    shr $ARC_HASH_SHIFT, %rax
1:  and ARC_INDEX_MASK(%r11), %rax
    cmp ARC_INDEX_ARCS+ARC_CALLER(%r11,%rax), %rdi
    jne 3f
    cmp ARC_INDEX_ARCS+ARC_CALLEE(%r11,%rax), %rsi
    jne 3f
    mov ARC_INDEX_ARCS+ARC_COUNTER(%r11,%rax), %rax
    incq (%rax)
2:  .cfi_remember_state
    restore %rdi
    restore %rsi
    restore %rax
    ret

3:  .cfi_restore_state
    cmpq $0, ARC_INDEX_ARCS+ARC_CALLER(%r11,%rax)
    lea ARC_SIZE(%rax), %rax
    jne 1b
    call count_in_c
    jmp 2b

4:  .cfi_def_cfa_offset 8
    jmp *%r11
    .cfi_endproc
    .size \name, . - \name
.endm

    .text
entry_point mcount, next_mcount, 8(%rbp)
entry_point __fentry__, next_fentry, 32(%rsp)

    .globl _mcount
    .set _mcount, mcount

/* Calls call_hooks_count(rdi, rsi), which may use any vector register by way of libc. */
    .type count_in_c, @function
count_in_c:
    .cfi_startproc
    save %rbp
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    push %rbx
    .cfi_offset %rbx, -24
    push %rcx
    push %rdx
    push %r8
    push %r9
    push %r10
    sub $VECTOR_BYTES, %rsp
    and $-64, %rsp

    /* CPUID is slow in a virtual machine, so its answer is kept. */
    mov cpu_features(%rip), %ecx
    test %ecx, %ecx
    jnz 1f
    mov $1, %eax
    cpuid
    mov %ecx, cpu_features(%rip)
1:  bt $CPUID_OSXSAVE, %ecx
    jc 2f
    fxsave (%rsp)
    call call_hooks_count
    fxrstor (%rsp)
    jmp 3f

2:  xor %edx, %edx
    .irp offset, 0, 8, 16, 24, 32, 40, 48, 56
    mov %rdx, XSAVE_HEADER+\offset(%rsp)
    .endr
    mov $VECTOR_STATE, %eax
    xsave (%rsp)
    call call_hooks_count
    mov $VECTOR_STATE, %eax
    xor %edx, %edx
    xrstor (%rsp)

3:  lea -48(%rbp), %rsp
    pop %r10
    pop %r9
    pop %r8
    pop %rdx
    pop %rcx
    pop %rbx
    pop %rbp
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
    .size count_in_c, . - count_in_c

    .lcomm cpu_features, 4

    .section .note.GNU-stack, "", @progbits
