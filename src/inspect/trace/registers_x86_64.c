#include "inspect/trace/registers_x86_64.h"

#include <string.h>
#include <sys/reg.h>

#include "base/macros.h"
#include "capture/bpf/trace_protocol.h"

// In DWARF's order.
static const struct {
    uint8_t word;
    const char *names; // each between spaces
} REGISTERS[] = {
    {RAX, " rax eax ax al "},      {RDX, " rdx edx dx dl "},      {RCX, " rcx ecx cx cl "},
    {RBX, " rbx ebx bx bl "},      {RSI, " rsi esi si sil "},     {RDI, " rdi edi di dil "},
    {RBP, " rbp ebp bp bpl "},     {RSP, " rsp esp sp spl "},     {R8, " r8 r8d r8w r8b "},
    {R9, " r9 r9d r9w r9b "},      {R10, " r10 r10d r10w r10b "}, {R11, " r11 r11d r11w r11b "},
    {R12, " r12 r12d r12w r12b "}, {R13, " r13 r13d r13w r13b "}, {R14, " r14 r14d r14w r14b "},
    {R15, " r15 r15d r15w r15b "},
};

uint8_t trace_register_of_dwarf(uint64_t number)
{
    return number < ARRAY_SIZE(REGISTERS) ? REGISTERS[number].word : EBPF_NO_REGISTER;
}

uint8_t trace_register_named(const char *name, size_t length)
{
    for (size_t i = 0; i < ARRAY_SIZE(REGISTERS); i++)
        for (const char *space = REGISTERS[i].names; space[1]; space = strchr(space + 1, ' '))
            if (strcspn(space + 1, " ") == length && memcmp(space + 1, name, length) == 0)
                return REGISTERS[i].word;
    return EBPF_NO_REGISTER;
}

uint8_t trace_call_register(unsigned index)
{
    static const uint8_t order[ARGUMENT_REGISTER_COUNT] = {RDI, RSI, RDX, RCX, R8, R9};
    return index < ARRAY_SIZE(order) ? order[index] : EBPF_NO_REGISTER;
}

uint8_t trace_syscall_register(unsigned index)
{
    uint8_t reg = trace_call_register(index);
    return reg == RCX ? R10 : reg; // the instruction itself overwrites RCX
}
