#ifndef CUWHY_RESULT_RANKS_H
#define CUWHY_RESULT_RANKS_H

#include "base/phrase.h"

#include <stddef.h>
#include <stdint.h>

/* "rank 1", "ranks 0, 2-7", or "ranks 0, 8, 16, 24, 32, 40 and 2 more". They must be in order. */
phrase ranks_phrase(const int64_t *ranks, size_t count);

#endif
