/* Where in the user's code each call was made. */
#ifndef CUWHY_TRACE_SITES_H
#define CUWHY_TRACE_SITES_H

#include "common/border.h"
#include "trace/trace.h"

typedef struct {
    uint32_t frame;    /* 0 for calls without a stack, whose site is just their API */
    uint32_t api;      /* of its first call */
    uint64_t identity; /* the same in another run, and after lines have shifted */
} site;

typedef struct {
    VECTOR(site) sites;
    uint32_t *of_call;
    uint32_t *library_frame; /* by stack: where the user's code entered a library, or 0 */
} site_table;

void sites_build(site_table *table, const trace *t, const code_border *border);
void sites_free(site_table *table);

static inline frame_names names_of_frame(const frame *f)
{
    return (frame_names){f->function, f->file, f->module, NULL};
}

#endif
