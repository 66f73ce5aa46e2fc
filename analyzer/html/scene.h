/* A scene is one process's timeline as the page gets it. Calls, operations and NVTX ranges are all
 * bars. Those that are kept are written one by one, and the others are summed into blocks.
 * scene.js reads the result, and describes its format. */
#ifndef CUWHY_HTML_SCENE_H
#define CUWHY_HTML_SCENE_H

#include "common/map.h"
#include "html/html.h"
#include "model/replay.h"

typedef struct {
    const analysis *a;
    index_list featured; /* findings, the most important first */
    uint32_t *numbers;   /* by bar: its place among the kept ones, from 1; or 0 */
    size_t kept;
    size_t most_rows, most_blocks;
    map row_numbers, name_numbers;
    json_t *rows, *names;
} scene;

/* A call's bar is its index. Operations follow the calls, and ranges follow those. */
static inline uint32_t bar_of_op(const trace *t, uint32_t op)
{
    return op ? (uint32_t)t->calls.count + op : 0;
}

static inline uint32_t bar_of_range(const trace *t, size_t range)
{
    return (uint32_t)(t->calls.count + t->ops.count + range);
}

static inline size_t bar_count(const trace *t)
{
    return bar_of_range(t, t->ranges.count);
}

/* A step in the story of a finding's worst call. `from` is the bar whose arrow leads to it. */
typedef struct {
    const char *role;
    uint32_t bar, from;
} chain_step;

typedef VECTOR(chain_step) chain;

chain chain_of(const analysis *a, const finding *f);

/* Fills in `numbers` and `kept`, with about `most` bars. */
void choose_detail(scene *s, size_t most);

/* Where the bars are: as recorded or, with a replay, as predicted. */
json_t *describe_view(scene *s, const replay *fixed);

static inline void append_numbers(json_t *array, const int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_integer(numbers[i]));
}

#define APPEND(array, ...) \
    append_numbers(array, (int64_t[]){__VA_ARGS__}, COUNT_OF(((int64_t[]){__VA_ARGS__})))

#endif
