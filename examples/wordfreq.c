/*
 * Prints the commonest words of a made-up book. It is slow on purpose, in three everyday ways:
 * docs/tutorial.md finds and mends them one after the other.
 */
#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHAPTERS = 140,
    WORDS_PER_CHAPTER = 8000,
    VOCABULARY = 9000,
    MAX_WORD_SIZE = 16,
    BUCKETS = 16384,
    WORDS_SHOWN = 5,
};

struct word {
    char text[MAX_WORD_SIZE];
    long count;
    struct word *next_in_bucket;
};

struct tally {
    struct word words[VOCABULARY];
    size_t word_count;
    struct word *buckets[BUCKETS];
    struct word ranking[VOCABULARY];
};

static uint32_t random_below(uint64_t *state, uint32_t limit)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 33) % limit;
}

/* Spells a number in syllables, and returns where the word ends. */
static char *spell(uint32_t number, char *out)
{
    static const char consonants[] = "BdfgKlmnPrstvz", vowels[] = "aeiou";
    do {
        *out++ = consonants[number % (sizeof consonants - 1)];
        number /= sizeof consonants - 1;
        *out++ = vowels[number % (sizeof vowels - 1)];
        number /= sizeof vowels - 1;
    } while (number > 0);
    return out;
}

static void write_chapter(uint64_t *seed, char *text)
{
    for (int i = 0; i < WORDS_PER_CHAPTER; i++) {
        text = spell(random_below(seed, 1 + random_below(seed, VOCABULARY)), text);
        *text++ = ' ';
    }
    *text = '\0';
}

static void make_lowercase(char *text)
{
    for (size_t i = 0; i < strlen(text); i++)
        text[i] = (char)tolower((unsigned char)text[i]);
}

static size_t hash(const char *text)
{
    size_t value = 0;
    for (; *text; text++)
        value = value + (unsigned char)*text;
    return value;
}

static struct word *find_word(struct tally *tally, const char *text)
{
    struct word **link = &tally->buckets[hash(text) % BUCKETS];
    while (*link && strcmp((*link)->text, text) != 0)
        link = &(*link)->next_in_bucket;
    if (!*link) {
        *link = &tally->words[tally->word_count++];
        snprintf((*link)->text, MAX_WORD_SIZE, "%s", text);
    }
    return *link;
}

static void count_words(struct tally *tally, char *text)
{
    for (char *word = strtok(text, " "); word; word = strtok(NULL, " "))
        find_word(tally, word)->count++;
}

static int commonest_first(const void *left, const void *right)
{
    const struct word *a = left, *b = right;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return strcmp(a->text, b->text);
}

static void rank_words(struct tally *tally)
{
    memcpy(tally->ranking, tally->words, tally->word_count * sizeof(struct word));
    qsort(tally->ranking, tally->word_count, sizeof(struct word), commonest_first);
}

int main(void)
{
    static struct tally tally;
    static char text[WORDS_PER_CHAPTER * MAX_WORD_SIZE];
    uint64_t seed = 1;

    for (int chapter = 1; chapter <= CHAPTERS; chapter++) {
        write_chapter(&seed, text);
        make_lowercase(text);
        count_words(&tally, text);
        rank_words(&tally);
    }
    for (int i = 0; i < WORDS_SHOWN; i++)
        printf("%6ld %s\n", tally.ranking[i].count, tally.ranking[i].text);
    return 0;
}
