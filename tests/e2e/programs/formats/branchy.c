/** A small interpreter whose branches are lopsided in ways that a compiler cannot guess. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    CODE_SIZE = 1 << 12
};

static uint8_t code[CODE_SIZE];

static uint64_t scramble(uint64_t value)
{
    for (int i = 0; i < 5; i++)
        value = (value ^ (value >> 29)) * 0xbf58476d1ce4e5b9;
    return value;
}

static inline uint64_t step(uint64_t value, uint8_t operation)
{
    if (operation == 1)
        return scramble(value);
    if (operation == 2)
        return scramble(value + 2) / (value | 1);
    if (operation == 3)
        return value % 1000003 + scramble(~value);
    if (operation == 4)
        return scramble(value << 3) ^ value;
    if (operation > 200)
        value = value * 31 + 7;
    else
        value = (value >> 3) * 0x9e3779b97f4a7c15;
    return value + operation;
}

__attribute__((noinline)) uint64_t interpret(uint64_t value)
{
    for (int i = 0; i < CODE_SIZE; i++)
        value = step(value, code[i]);
    return value;
}

int main(int argc, char **argv)
{
    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 20000;
    for (int i = 0; i < CODE_SIZE; i++)
        code[i] = i % 512 < 6 ? (uint8_t)(i % 512) : 255;
    uint64_t value = 1;
    while (rounds--)
        value = interpret(value);
    printf("%llu\n", (unsigned long long)value);
    return 0;
}
