#include "fleet/token.h"

#include <ctype.h>

#include "base/file.h"
#include "base/text.h"

#define MAX_TOKEN_FILE_SIZE (64 * KIB)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static struct error *add_line(struct tokens *tokens, const char *line)
{
    line += strspn(line, " \t");
    if (!*line || *line == '#')
        return NULL;
    size_t length = 0;
    while (isascii(line[length]) && isgraph(line[length]))
        length++;
    if (line[length + strspn(line + length, " \t")])
        return error_new(ERROR_USAGE, "a token holds a space or a character that is not ASCII");
    if (length < MIN_TOKEN_LENGTH)
        return error_new(ERROR_USAGE, "a token is shorter than %d characters", MIN_TOKEN_LENGTH);
    VEC_PUSH(&tokens->all, arena_copy_text(&tokens->text, line, length));
    return NULL;
}

struct error *tokens_parse(char *text, struct tokens *tokens)
{
    if (text_starts_with(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);
    while (text)
        TRY(add_line(tokens, strsep(&text, "\r\n")));
    return tokens->all.count ? NULL : error_new(ERROR_USAGE, "there is no token");
}

struct error *tokens_read(const char *path, struct tokens *tokens)
{
    CLEANUP(buffer_deinit) struct buffer contents = {0};
    TRY(file_read(path, MAX_TOKEN_FILE_SIZE, &contents));
    CLEANUP(free_p) char *text = buffer_release(&contents);
    return error_hint(error_wrap(tokens_parse(text, tokens), "%s", path),
                      "make one with: head -c 24 /dev/urandom | base64");
}

void tokens_deinit(struct tokens *tokens)
{
    vec_deinit(&tokens->all);
    arena_deinit(&tokens->text);
}

bool tokens_accept(const struct tokens *tokens, const char *given)
{
    size_t given_length = strlen(given);
    bool accepted = false;
    VEC_EACH (token, &tokens->all) {
        size_t length = strlen(*token);
        volatile size_t difference = length ^ given_length;
        for (size_t i = 0; i < length; i++)
            difference |= (unsigned char)((*token)[i] ^ given[MIN(i, given_length)]);
        accepted |= difference == 0;
    }
    return accepted;
}
