/*
 * C++'s operators new and delete.
 *
 * jemalloc and tcmalloc define their own, which never call malloc(); the standard library's do,
 * but would head every stack and round sizes. All of those mean just malloc() and free(), so the
 * hooks call these directly. If the program has replaced any operator, all are passed on instead.
 */
#pragma once

/** Looks up the hidden operators now, so that their first call need not take the loader's lock. */
void cxx_hooks_start(void);
