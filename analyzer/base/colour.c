#include "base/colour.h"

#include "base/terminal.h"
#include "common/memory.h"

#include <stdbool.h>
#include <string.h>

#define BOLD "\033[1m"
#define PLAIN "\033[0m"
#define RED "\033[1;31m"
#define YELLOW "\033[1;33m"
#define GREEN "\033[1;32m"

/* A label lasts until the colon. A headline is a label, and the rest in bold. */
static const struct {
    const char *start;
    const char *colour;
    enum { LABEL, HEADLINE, WHOLE_LINE } extent;
} styles[] = {
    {"error[", RED, HEADLINE},
    {"warning[", YELLOW, HEADLINE},
    {"note[", GREEN, HEADLINE},
    {"  --> ", "\033[36m", WHOLE_LINE},
    /* A check's verdict. */
    {"stale: ", YELLOW, LABEL},
    {"failed: ", RED, LABEL},
    {"passed: ", GREEN, LABEL},
    {"check failed: ", RED, LABEL},
    {"check passed: ", GREEN, LABEL},
    /* A comparison. */
    {"real: ", BOLD, WHOLE_LINE},
    {"fixed:\n", GREEN, WHOLE_LINE},
    {"new:\n", RED, WHOLE_LINE},
    {"changed:\n", YELLOW, WHOLE_LINE},
    {"unchanged:\n", BOLD, WHOLE_LINE},
};

static bool wants_colour(FILE *to)
{
    const char *refusal = getenv("NO_COLOR");
    return terminal_is_capable(fileno(to)) && !(refusal && *refusal);
}

/* A headline may be wrapped, and so lasts until the --> line. Returns whether one is open. */
static bool print_styled_line(FILE *to, const char *line, int length, bool in_headline)
{
    for (size_t i = 0; i < COUNT_OF(styles); i++) {
        if (strncmp(line, styles[i].start, strlen(styles[i].start)) != 0)
            continue;
        int label = styles[i].extent == WHOLE_LINE ? length : (int)strcspn(line, ":\n");
        bool is_headline = styles[i].extent == HEADLINE;
        fprintf(to, "%s%.*s" PLAIN, styles[i].colour, label, line);
        fprintf(to, is_headline ? BOLD "%.*s" PLAIN "\n" : "%.*s\n", length - label, line + label);
        return is_headline;
    }
    in_headline = in_headline && *line == ' ';
    fprintf(to, in_headline ? BOLD "%.*s" PLAIN "\n" : "%.*s\n", length, line);
    return in_headline;
}

void colour_print(FILE *to, const char *text)
{
    if (!wants_colour(to)) {
        fputs(text, to);
        return;
    }
    bool in_headline = false;
    for (const char *line = text; *line;) {
        size_t length = strcspn(line, "\n");
        in_headline = print_styled_line(to, line, (int)length, in_headline);
        line += length + (line[length] == '\n');
    }
}
