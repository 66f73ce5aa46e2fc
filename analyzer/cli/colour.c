#include "cli/colour.h"

#include "common/memory.h"

#include <string.h>
#include <unistd.h>

#define BOLD "\033[1m"
#define PLAIN "\033[0m"

static const struct {
    const char *start;
    const char *colour;
    bool is_headline;
} styles[] = {
    {"error[", "\033[1;31m", true},
    {"warning[", "\033[1;33m", true},
    {"note[", "\033[1;32m", true},
    {"  --> ", "\033[36m", false},
};

static bool wants_colour(FILE *to)
{
    const char *refusal = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return isatty(fileno(to)) && !(refusal && *refusal) && terminal && *terminal &&
           strcmp(terminal, "dumb") != 0;
}

/* A headline may be wrapped, and so lasts until the --> line. Returns whether one is open. */
static bool print_styled_line(FILE *to, const char *line, int length, bool in_headline)
{
    for (size_t i = 0; i < COUNT_OF(styles); i++) {
        if (strncmp(line, styles[i].start, strlen(styles[i].start)) != 0)
            continue;
        if (styles[i].is_headline) {
            int label = (int)strcspn(line, ":\n");
            fprintf(to, "%s%.*s" PLAIN BOLD "%.*s" PLAIN "\n", styles[i].colour, label, line,
                    length - label, line + label);
        } else {
            fprintf(to, "%s%.*s" PLAIN "\n", styles[i].colour, length, line);
        }
        return styles[i].is_headline;
    }
    in_headline = in_headline && *line == ' ';
    fprintf(to, in_headline ? BOLD "%.*s" PLAIN "\n" : "%.*s\n", length, line);
    return in_headline;
}

void print_report(FILE *to, const char *report, report_format format)
{
    if (format != FORMAT_TEXT || !wants_colour(to)) {
        fputs(report, to);
        return;
    }
    bool in_headline = false;
    for (const char *line = report; *line;) {
        size_t length = strcspn(line, "\n");
        in_headline = print_styled_line(to, line, (int)length, in_headline);
        line += length + (line[length] == '\n');
    }
}
