/** The secrets that let a client read from a server, or write to it. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <stdbool.h>

enum {
    MIN_TOKEN_LENGTH = 16
};

/** Zero-initialised is empty. */
struct tokens {
    string_vec all;
    struct arena text;
};

/** Reads a token from each line, of which there must be one at least. `#` starts a comment line. */
MUST_USE struct error *tokens_parse(char *text, struct tokens *tokens);

/** The same, from a file. */
MUST_USE struct error *tokens_read(const char *path, struct tokens *tokens);
void tokens_deinit(struct tokens *tokens);

/** Takes a time that tells nothing of how near `given` is to any token. */
bool tokens_accept(const struct tokens *tokens, const char *given);
