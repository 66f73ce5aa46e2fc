/* The limits on a trace, which the loader checks and the importers keep to. docs/limits.md lists
 * them. All lie far above real use. */
#ifndef CUWHY_TRACE_LIMITS_H
#define CUWHY_TRACE_LIMITS_H

#include "common/memory.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Of any one time or duration: a little over a year. */
#define TIME_LIMIT (INT64_C(1) << 55)
/* Of all durations and pauses together: nine years. The analysis can then add any of them up. */
#define TOTAL_TIME_LIMIT (INT64_C(1) << 58)

enum {
    /* Sums of a few indexes must fit into 32 bits. */
    ROW_LIMIT = 200000000,
    /* Of a trace that is abridged. One call in memory may stand for all, in 32 bits. */
    LONG_ROW_LIMIT = 2000000000,
    /* Each step of a replay looks at every device. */
    DEVICE_LIMIT = 256,
    /* Stacks are walked frame by frame, so a corrupt one must not be endless. */
    STACK_DEPTH_LIMIT = 10000,
    /* A call's site is sought in this many frames, so an importer need keep no more. */
    SITE_DEPTH_LIMIT = 1024,
    /* The tracer's record of one call cannot hold this many ranges of memory. */
    ACCESS_LIMIT = 32768,
    /* SQLite holds a whole text in memory while its row is read. */
    TEXT_LIMIT_MIB = 16,
    /* The parsers hold a whole text of a profile too, and the JSON parser scans it repeatedly. */
    PROFILE_TEXT_LIMIT_MIB = 4,
    /* In bytes; a longer name is cut, since a report may repeat it many times. */
    NAME_LIMIT = 64 << 10
};

static inline bool is_past_time_limit(int64_t start, int64_t duration)
{
    return start < -TIME_LIMIT || start > TIME_LIMIT || duration > TIME_LIMIT;
}

/* A new string, cut between two characters if it is longer than `limit` bytes. */
static inline char *copy_up_to(const char *text, size_t limit)
{
    size_t length = strnlen(text, limit);
    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    return checked(strndup(text, length));
}

#endif
