#include "result/ranks.h"

#include <inttypes.h>

/* More would not fit in a line, and the JSON report lists them all. */
enum { MOST_RUNS = 6 };

phrase ranks_phrase(const int64_t *ranks, size_t count)
{
    phrase list = phrase_of(count == 1 ? "rank" : "ranks");
    size_t first = 0;
    for (int runs = 0; first < count && runs < MOST_RUNS; runs++) {
        size_t last = first;
        while (last + 1 < count && ranks[last + 1] - 1 == ranks[last])
            last++;
        list = phrase_of("%s%s %" PRId64 "%s", list.text, runs ? "," : "", ranks[first],
                         last > first ? phrase_of("-%" PRId64, ranks[last]).text : "");
        first = last + 1;
    }
    return first < count ? phrase_of("%s and %zu more", list.text, count - first) : list;
}
