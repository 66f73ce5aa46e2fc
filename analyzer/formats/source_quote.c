#include "formats/source_quote.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* A trace may name any file, and reading a larger one for each finding would stall the report. */
enum { LARGEST_SOURCE = 64 << 20 };

static bool looks_like_call(const char *line, const char *api_text)
{
    return api_text &&
           (strstr(line, api_text) || (strstr(api_text, "Launch") && strstr(line, "<<<")));
}

source_quote source_quote_at(const run_result *run, const finding_result *f,
                             const site_result *place, int64_t context)
{
    if (!place->file || place->line <= 0)
        return (source_quote){.state = QUOTE_NO_LINE};
    struct stat status;
    bool readable =
        !stat(place->file, &status) && S_ISREG(status.st_mode) && status.st_size <= LARGEST_SOURCE;
    FILE *file = readable ? fopen(place->file, "re") : NULL;
    if (!file)
        return (source_quote){.state = QUOTE_UNREADABLE};
    bool unchanged = status.st_mtime <= finding_process(run, f)->origin_ns / MILLISECONDS(1000);
    source_quote quote = {.state = QUOTE_TOO_SHORT, .first_line = MAX(1, place->line - context)};
    char *line = NULL;
    size_t capacity = 0;
    for (int64_t at = 1; at <= place->line + context && getline(&line, &capacity, file) >= 0;
         at++) {
        if (at == place->line)
            quote.state =
                unchanged || looks_like_call(line, place->api) ? QUOTE_SURE : QUOTE_IN_DOUBT;
        if (at >= quote.first_line)
            PUSH(quote.lines, checked(strndup(line, strcspn(line, "\r\n"))));
    }
    free(line);
    fclose(file);
    if (quote.state != QUOTE_TOO_SHORT)
        return quote;
    FREE_STRINGS(quote.lines);
    return (source_quote){.state = QUOTE_TOO_SHORT};
}
