#ifndef CUWHY_COMMON_SEARCH_H
#define CUWHY_COMMON_SEARCH_H

#include <stddef.h>

/* Binary search: the first position from `from` on at which `is_before`, an expression in `at`, is
 * false; or `end`. */
#define FIRST_NOT(at, from, end, is_before) \
    __extension__({ \
        size_t at##_low = (from); \
        for (size_t at##_high = (end); at##_low < at##_high;) { \
            size_t at = at##_low + (at##_high - at##_low) / 2; \
            if (is_before) \
                at##_low = (at) + 1; \
            else \
                at##_high = (at); \
        } \
        at##_low; \
    })

#endif
