#include "gate/catalog.h"

#include <fnmatch.h>
#include <string.h>

enum { COMMON_LETTERS = 4, LONGEST_GUESS = 64 };

#define CATALOG_ROW(name) &name##_rule,
const rule *const rule_catalog[] = {RULES(CATALOG_ROW) NULL};

const rule *rule_named(const char *name)
{
    const rule *const *each = rule_catalog;
    while (*each && strcmp((*each)->name, name) != 0)
        each++;
    return *each;
}

bool glob_names_a_rule(const char *glob)
{
    for (const rule *const *each = rule_catalog; *each; each++)
        if (!fnmatch(glob, (*each)->name, 0))
            return true;
    return false;
}

bool depends_on_timing(const char *rule_name, severity level)
{
    static const char *const names[] = {"queue-aliasing", "queue-full", "single-stream",
                                        "launch-bound",   "host-bound", "device-full",
                                        "copy-engine"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!strcmp(rule_name, names[i]))
            return true;
    /* A trace that is read or cut off during an ordinary wait shows that wait as a note. */
    return !strcmp(rule_name, "stuck") && level == SEVERITY_NOTE;
}

/* The length of the longest run of characters that both have. */
static size_t likeness(const char *guess, const char *name)
{
    size_t longest = 0;
    for (size_t start = 0; start < LONGEST_GUESS && guess[start]; start++) {
        for (const char *other = name; *other; other++) {
            size_t length = 0;
            while (other[length] && !strncasecmp(guess + start, other, length + 1))
                length++;
            longest = MAX(longest, length);
        }
    }
    return longest;
}

char *rule_suggestion(const char *name)
{
    size_t best = COMMON_LETTERS;
    for (const rule *const *each = rule_catalog; *each; each++)
        best = MAX(best, likeness(name, (*each)->name));
    char *similar = NULL;
    for (const rule *const *each = rule_catalog; *each; each++) {
        if (likeness(name, (*each)->name) < best)
            continue;
        char *longer = format_string("%s %s", similar ? similar : "did you mean", (*each)->name);
        free(similar);
        similar = format_string("%s or", longer);
        free(longer);
    }
    char *advice = format_string("%.*s%s'cuwhy explain' lists the rules",
                                 similar ? (int)(strlen(similar) - strlen(" or")) : 0,
                                 similar ? similar : "", similar ? "? " : "");
    free(similar);
    return advice;
}
