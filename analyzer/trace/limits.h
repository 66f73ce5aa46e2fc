/* The limits on a trace, which the loader checks and the importers keep to. docs/limits.md lists
 * them. All lie far above real use. */
#ifndef CUWHY_TRACE_LIMITS_H
#define CUWHY_TRACE_LIMITS_H

#include "common/memory.h"

#include <stdint.h>
#include <string.h>

/* A little over a year. */
#define TIME_LIMIT (INT64_C(1) << 55)
/* Of all durations and pauses together: nine years. The analysis can then add any of them up. */
#define TOTAL_TIME_LIMIT (INT64_C(1) << 58)

enum {
    ROW_LIMIT = 200000000, /* so that sums of indexes cannot overflow */
    DEVICE_LIMIT = 256,    /* each step of a replay looks at every device */
    STACK_DEPTH_LIMIT = 10000,
    ACCESS_LIMIT = 32768, /* of one call; more than fit into a record of the ring */
    TEXT_LIMIT_MIB = 16,
    NAME_LIMIT = 64 << 10
};

/* A new string, cut between two characters if it is longer than `limit` bytes. */
static inline char *copy_up_to(const char *text, size_t limit)
{
    size_t length = strnlen(text, limit);
    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    return checked(strndup(text, length));
}

#endif
