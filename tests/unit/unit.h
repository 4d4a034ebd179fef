/** cmocka, with the headers that it needs before it, and checks on errors. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"

/** Opens a test; list it in main() with cmocka_unit_test(). */
#define TEST(name) static void name(__attribute__((unused)) void **state)

static inline void assert_ok(struct error *err)
{
    if (err)
        fail_msg("unexpected error: %s", err->message);
#ifdef __clang_analyzer__
    if (err)
        __builtin_trap(); // cmocka does not declare that a failure never returns
#endif
}

/** Expects an error whose message holds `words`, and destroys it. */
static inline void assert_error(struct error *err, const char *words)
{
    if (!err || !strstr(err->message, words))
        fail_msg("expected an error with '%s', got: %s", words, err ? err->message : "none");
    error_destroy(err);
}
