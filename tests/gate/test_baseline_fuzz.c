/* Seeded mutations of a valid baseline. */
#include "baseline_properties.h"

#include "common/memory.h"

#include <stdio.h>
#include <string.h>

enum { ROUNDS = 30000, MOST_EDITS = 6, ROOM = 1024 };

static const char sample[] = "# comment\ncuwhy-baseline 1\r\n"
                             "host-wait file=src/a.cu function=\"operator new\" count=2 # why\n"
                             "*-copy\tlibrary=torch api=cuda[A-Z]*\n* module=lib\\*.so.1 count=10";

static size_t random_below(size_t limit)
{
    static unsigned short seed[3] = {1, 2, 3};
    return (size_t)nrand48(seed) % limit;
}

static size_t mutate(char *text, size_t length)
{
    static const char *const pieces[] = {"\"",
                                         "\\",
                                         "=",
                                         "#",
                                         " ",
                                         "\r",
                                         "\n",
                                         "[",
                                         "count=",
                                         "\xef\xbb\xbf",
                                         "99999999999999999999"};
    size_t at = random_below(length + 1);
    size_t removed = random_below(4);
    removed = MIN(removed, length - at);
    char byte = (char)random_below(256);
    const char *piece = random_below(3) ? pieces[random_below(COUNT_OF(pieces))] : NULL;
    size_t added = piece ? strlen(piece) : 1;
    memmove(text + at + added, text + at + removed, length - at - removed);
    for (size_t i = 0; i < added; i++)
        text[at + i] = *(piece ? piece + i : &byte);
    return random_below(20) ? length - removed + added : at;
}

int main(void)
{
    int valid = 0;
    for (int round = 0; round < ROUNDS; round++) {
        char text[ROOM];
        size_t length = (size_t)(stpcpy(text, sample) - text);
        for (size_t edits = 1 + random_below(MOST_EDITS); edits; edits--)
            length = mutate(text, length);
        /* Of the exact size, so that a sanitizer sees a read past the end. */
        char *exact = memcpy(NEW_ARRAY(char, MAX(length, 1)), text, length);
        valid += check_baseline_properties(exact, length);
        free(exact);
    }
    printf("%d of %d mutations were valid\n", valid, ROUNDS);
    return valid < ROUNDS / 50 || valid > ROUNDS - ROUNDS / 50;
}
