/* The lines of source code around a finding's site. */
#ifndef CUWHY_FORMATS_SOURCE_QUOTE_H
#define CUWHY_FORMATS_SOURCE_QUOTE_H

#include "base/string_list.h"
#include "result/result.h"

/* Generated code can have lines of any length, and a call is recognised by this much of one. */
enum { LONGEST_QUOTED_LINE = 200 };

typedef enum {
    QUOTE_NO_LINE,    /* the site names none */
    QUOTE_UNREADABLE, /* or not a plain file, or huge */
    QUOTE_TOO_SHORT,
    QUOTE_IN_DOUBT, /* the file is newer than the run, and the line does not look like the call */
    QUOTE_SURE,
} quote_state;

typedef struct {
    quote_state state;
    int64_t first_line;
    string_list lines; /* whole, but without their ends; the caller frees them */
} source_quote;

/* With up to `context` lines on each side. Only a quote that is sure or in doubt has lines. */
source_quote source_quote_at(const run_result *run, const finding_result *f,
                             const site_result *place, int64_t context);

#endif
