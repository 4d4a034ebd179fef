/** Functions that the compiler splits or copies, and two that the linker may fold into one. */
#include "../spin.h"

#include <string.h>

static volatile int rare = 1;
static volatile int sink;

__attribute__((cold)) NOINLINE void note_rare_event(void)
{
    sink++;
}

NOINLINE void has_cold_part(void)
{
    spin(0.1);
    if (rare) {
        note_rare_event();
        spin(0.1);
    }
    sink++;
}

static NOINLINE void is_cloned(double seconds, int unused)
{
    (void)unused;
    spin(seconds);
}

NOINLINE void first_twin(void)
{
    spin(0.1);
}

NOINLINE void second_twin(void)
{
    spin(0.1);
}

int main(int count, char **words)
{
    if (strcmp(words[1], "pieces") == 0) {
        has_cold_part();
        is_cloned(0.05, count);
    } else if (strcmp(words[1], "second") == 0) {
        second_twin();
    } else {
        first_twin();
    }
    return 0;
}
