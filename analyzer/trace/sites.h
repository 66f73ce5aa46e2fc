/* Where in the user's code each call was made. */
#ifndef CUWHY_TRACE_SITES_H
#define CUWHY_TRACE_SITES_H

#include "common/border.h"
#include "trace/topics.h"

typedef struct {
    uint32_t frame;    /* 0 for calls without a stack, whose site is just their API */
    uint32_t api;      /* of its first call */
    uint64_t identity; /* the same in another run, and after lines have shifted */
} site;

/* A reader takes in this many frames at a glance. */
enum { MOST_VIA = 3 };

/* What a stack shows under the user's line. Each member that names a frame is 0 if there is none.
 */
typedef struct {
    uint32_t blamed;         /* the user's line */
    uint32_t via[MOST_VIA];  /* the libraries' frames that matter, outermost first */
    uint32_t operator_frame; /* the outermost operator */
    uint32_t origin;         /* see origin_of_call */
    uint8_t call_topic, pause_topic;
    bool waits_for_peers; /* it is in a blocking call of MPI or gloo */
} stack_summary;

typedef struct {
    VECTOR(site) sites;
    uint32_t *of_call;
    uint32_t *library_frame; /* by stack: where the user's code entered a library, or 0 */
    stack_summary *stacks;   /* by stack, for those of calls and samples */
    uint32_t origin_count;   /* more than the highest */
} site_table;

void sites_build(site_table *table, const trace *t, const code_border *border);
void sites_free(site_table *table);

/* One source line is one place, however often the compiler unrolled or inlined it. */
uint64_t frame_place_key(const frame *f);

/* One line can do many things, as trainer.fit() does. An origin is a line together with the library
 * function and the operator that it got to. Origins are numbered from 1. */
static inline uint32_t origin_of_call(const site_table *table, const trace *t, uint32_t index)
{
    uint32_t stack = t->calls.items[index].stack;
    uint32_t origin = table->stacks[stack].origin;
    return origin ? (uint32_t)table->sites.count + origin : table->of_call[index];
}

/* The innermost of its `via` frames, or 0. */
static inline uint32_t innermost_via(const stack_summary *summary)
{
    size_t count = MOST_VIA;
    while (count > 1 && !summary->via[count - 1])
        count--;
    return summary->via[count - 1];
}

static inline frame_names names_of_frame(const frame *f)
{
    return (frame_names){f->function, f->file, f->module, NULL};
}

#endif
