/* The environment of a command that is yet to start. */
#pragma once

struct environment;

/** A copy of Sonde's own environment. */
struct environment *environment_create(void);
void environment_destroy(struct environment *environment);

/** The value, or NULL. Borrowed until `name` is set again. */
const char *environment_get(const struct environment *environment, const char *name);
void environment_set(struct environment *environment, const char *name, const char *value);

/** In the forked child: executes `program`, or returns with errno set. Async-signal-safe. */
void environment_exec(const struct environment *environment, const char *program,
                      char *const *argv);
