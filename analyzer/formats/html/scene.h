/* A scene is one process's timeline as the page gets it. Calls, operations and NVTX ranges are all
 * bars. Those that are kept are written one by one, and the others are summed into blocks.
 * scene.js reads the result, and describes its format. */
#ifndef CUWHY_FORMATS_HTML_SCENE_H
#define CUWHY_FORMATS_HTML_SCENE_H

#include "common/map.h"
#include "common/search.h"
#include "formats/json_values.h"
#include "result/live_process.h"
#include "trace/observations.h"

/* The names of templates run to kilobytes, and the page has no room to show more than this. */
enum { LONGEST_PAGE_NAME = 160 };

/* A new string of embeddable JSON, of at most `bytes`; or NULL if those are too few for a scene.
 * `featured` are the findings that get detail, the most important first. Text takes a fraction of
 * the memory of a JSON tree, which matters while other traces are still being analysed. */
char *scene_to_text(const live_process *live, index_list featured, size_t bytes);

/* The rest is for the files that build a scene. */

/* The steps that the page can go to, as indexes of the trace's step_times. */
typedef struct {
    index_list listed;  /* in order */
    index_list slowest; /* the slowest first */
    uint32_t typical;
} step_choice;

typedef struct {
    const live_process *live;
    const model *m;
    index_list featured;
    step_choice steps;
    uint32_t *numbers; /* by bar: its place among the kept ones, from 1; or 0 */
    size_t kept;       /* bars, and the samples between those */
    size_t most_rows, most_blocks;
    map row_numbers, name_numbers;
    json_t *rows, *names;
} scene;

static inline const finding_result *scene_finding(const scene *s, uint32_t index)
{
    return &s->live->result->findings.items[index];
}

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

/* Its place among the scene's names. */
int64_t scene_name(scene *s, const char *name);

/* A chain leads from what one of a finding's calls waited for, through that call, to what it held
 * up. `from` is the bar whose arrow leads to a link. */
typedef struct {
    site_role role;
    uint32_t bar, from;
} chain_link;

typedef VECTOR(chain_link) chain;

/* Of one of its calls; empty for 0. */
chain scene_chain(const model *m, const finding_result *f, uint32_t index);
/* The time by which one of its calls is counted to a step. */
nanos moment_of_call(const model *m, const finding_result *f, uint32_t index);
/* The costliest of its calls in the typical step; or 0. */
uint32_t scene_typical_call(const scene *s, const finding_result *f);

/* It is about what the host did before its calls. */
static inline bool blames_pauses(const finding_result *f)
{
    return finding_site(f, ROLE_BEFORE_PAUSE) || finding_site(f, ROLE_HOST_WORK);
}

/* Lists about `most`; none if there are no steps. */
step_choice scene_choose_steps(const scene *s, size_t most);
/* The start and the end of each listed step: as recorded or, with a replay, as predicted. */
json_t *scene_step_times(const scene *s, const replay *fixed);

/* Fills in `numbers` and `kept`, with about `most` bars. */
void scene_choose_detail(scene *s, size_t most);

/* The samples since the thread's previous call. */
sample_list samples_before(const model *m, uint32_t index);
/* What the host did before the calls that are kept. */
json_t *scene_pauses(scene *s);

/* Where the bars are: as recorded or, with a replay, as predicted. */
json_t *scene_view(scene *s, const replay *fixed);

static inline size_t ops_started_before(const model *m, nanos time)
{
    return FIRST_NOT(at, 0, m->gpu.by_start.count,
                     m->t->ops.items[m->gpu.by_start.items[at]].start < time);
}

/* As recorded or, with a replay, as predicted. */
static inline time_span op_times(const model *m, const replay *fixed, uint32_t op)
{
    uint32_t index = fixed ? fixed->graph->node_of_op[op] : 0;
    return index ? (time_span){fixed->start[index], fixed->end[index]}
                 : (time_span){m->t->ops.items[op].start, end_of_op(m, op)};
}

static inline void append_numbers(json_t *array, const int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_integer(numbers[i]));
}

#define APPEND(array, ...) \
    append_numbers(array, (int64_t[]){__VA_ARGS__}, COUNT_OF(((int64_t[]){__VA_ARGS__})))

#endif
