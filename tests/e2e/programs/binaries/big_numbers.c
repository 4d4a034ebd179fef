/** Multiplies and divides with GMP, whose assembly has neither unwind rules nor frame pointers. */
#include "../spin.h"

struct number {
    int room;
    int size;
    void *limbs;
};

// Declared here, since the compiler brings the library but not its header.
void number_init(struct number *) __asm__("__gmpz_init");
void factorial(struct number *, unsigned long) __asm__("__gmpz_fac_ui");
void square_root(struct number *, const struct number *) __asm__("__gmpz_sqrt");

int main(void)
{
    struct number product;
    struct number root;
    number_init(&product);
    number_init(&root);
    while (thread_seconds() < 0.4) {
        factorial(&product, 20000);
        square_root(&root, &product);
    }
    return 0;
}
