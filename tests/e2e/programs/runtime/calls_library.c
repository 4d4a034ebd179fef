#ifndef INNER
#define INNER library_inner
#endif

__attribute__((noinline)) static void INNER(void)
{
    __asm__ volatile("");
}

void library_entry(int count)
{
    for (int i = 0; i < count; i++)
        INNER();
}
