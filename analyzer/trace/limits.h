/* The limits on a trace, which the loader checks and the importers keep to. docs/limits.md lists
 * them. All lie far above real use. */
#ifndef CUWHY_TRACE_LIMITS_H
#define CUWHY_TRACE_LIMITS_H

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

/* How many bytes are kept of a text that is cut at `limit`, between two characters. */
static inline size_t kept_length(const char *text, size_t limit)
{
    size_t length = strnlen(text, limit);
    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    return length;
}

#endif
