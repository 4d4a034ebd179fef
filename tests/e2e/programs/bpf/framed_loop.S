/*
 * NAME(count, decoy) spins in a frame of FRAME bytes. It leaves `decoy` where the rules of a frame
 * of 8 bytes would look for the return address, if its own is larger.
 */
    .text
    .globl NAME
    .type NAME, @function
NAME:
    .cfi_startproc
    sub $(FRAME), %rsp
    .cfi_adjust_cfa_offset FRAME
    mov %rsi, FRAME - 16(%rsp)
1:  dec %rdi
    jnz 1b
    add $(FRAME), %rsp
    .cfi_adjust_cfa_offset -FRAME
    ret
    .cfi_endproc
    .size NAME, . - NAME
    .section .note.GNU-stack, "", @progbits
