/* A program with an allocator of its own, which no preloaded hook can see. */
#include <stddef.h>

static _Alignas(16) char arena[1 << 20];
static size_t used;

void *malloc(size_t size)
{
    void *block = arena + used;
    used += (size + 15) / 16 * 16;
    return block;
}

void *calloc(size_t count, size_t size)
{
    return malloc(count * size);
}

void free(void *block)
{
    (void)block;
}

int main(void)
{
    return malloc(100) == NULL;
}
