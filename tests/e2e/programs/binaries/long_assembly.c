/** Two functions without unwind rules or frame pointers, with -DFILLER bytes of code between. */
#include "../spin.h"

#define TEXT_OF(number) #number
#define TEXT(number) TEXT_OF(number)
#define COUNT_DOWN(name)                             \
    ".type " #name ", @function\n" #name ":\n"       \
    "push %rbp\n sub $1024, %rsp\n xor %ebp, %ebp\n" \
    "1: dec %rdi\n jnz 1b\n"                         \
    "add $1024, %rsp\n pop %rbp\n ret\n"             \
    ".size " #name ", . - " #name "\n"

void before_filler(long count);
void after_filler(long count);

// Instructions of one byte cost the analysis most.
__asm__(".text\n" COUNT_DOWN(before_filler) ".fill " TEXT(FILLER) ", 1, 0xc3\n" COUNT_DOWN(
    after_filler));

int main(void)
{
    for (double start = thread_seconds(); thread_seconds() - start < 0.5;) {
        before_filler(10000000);
        after_filler(10000000);
    }
    return 0;
}
