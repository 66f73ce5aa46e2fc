/* When a time is large enough to act on. Warnings, the headline and `diff` all go by this. */
#ifndef CUWHY_RULES_SIGNIFICANCE_H
#define CUWHY_RULES_SIGNIFICANCE_H

#include "trace/trace.h"

/* Two runs of one program differ by about this much, so a smaller gain could not be confirmed. */
enum { SIGNIFICANT_PERCENT = 2 };

/* Nobody changes a program for less, however short its run. */
#define LEAST_GAIN MILLISECONDS(1)

/* The smallest part of `whole` that counts as significant. */
static inline nanos significant_part(nanos whole)
{
    return whole / (100 / SIGNIFICANT_PERCENT);
}

#endif
