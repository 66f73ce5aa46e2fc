/* For a call that names more ranges than a record holds. */
#ifndef CUWHY_PRELOAD_COVERING_H
#define CUWHY_PRELOAD_COVERING_H

#include "cuwhy/records.h"

/* Replaces the ranges by far fewer that cover them, and returns how many. They come in groups of
 * `sides`, such as a copy's source and destination, and stay so. */
uint32_t cover_ranges(memory_range *ranges, uint32_t count, uint32_t sides);

#endif
