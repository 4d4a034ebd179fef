/*
 * The library's own memcpy() and memset(). A sanitizer replaces libc's, and would report the
 * writes to shared buffers as the program's data races.
 */
#include <cet.h>

.macro local_function name, instruction
    .globl \name
    .hidden \name
    .type \name, @function
\name:
    .cfi_startproc
    _CET_ENDBR
    mov %rdi, %r8
    mov %rdx, %rcx
    mov %esi, %eax /* the byte, for memset() */
    rep \instruction
    mov %r8, %rax
    ret
    .cfi_endproc
    .size \name, . - \name
.endm

    .text
local_function memcpy, movsb
local_function memset, stosb

    .section .note.GNU-stack, "", @progbits
