/* The comparison of two runs, as text. */
#ifndef CUWHY_FORMATS_TEXT_COMPARISON_H
#define CUWHY_FORMATS_TEXT_COMPARISON_H

#include "base/string_list.h"
#include "result/comparison.h"

#include <stdio.h>

/* `all` lists hidden notes too. */
void text_write_comparison(FILE *out, const comparison *c, bool all);

/* The page has these words too. */
phrase saving_phrase(nanos gain, nanos span); /* "16 ms (34%) faster" */
phrase no_gain_phrase(const comparison *c);   /* why there is none, unless the work is the same */
phrase state_phrase(const finding_result *f); /* "warning, 12 calls, gain 16 ms" */

typedef VECTOR(char *) caveat_list;

caveat_list comparison_caveats(const comparison *c);

#endif
