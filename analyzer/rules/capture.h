/* Whether a loop's launches could be captured into a CUDA graph, and if not, what is in the way. */
#ifndef CUWHY_RULES_CAPTURE_H
#define CUWHY_RULES_CAPTURE_H

#include "model/model.h"

typedef enum {
    CAPTURE_WORKS,
    CAPTURE_IS_CUT,        /* waits or blocking calls come among a step's launches */
    CAPTURE_SHAPES_CHANGE, /* the steps do not launch the same kernels with the same sizes */
    CAPTURE_IS_DONE        /* the steps launch graphs already, and these kernels run outside them */
} capture_outlook;

typedef struct {
    capture_outlook outlook;
    index_list blockers; /* one call for each origin; the caller frees it */
    uint64_t nodes;      /* of the graph */
    bool has_waits;      /* which have to stay outside a capture that works */
} capture_check;

/* What all checks share, since a program can have thousands of lines to check. */
typedef struct {
    const model *m;
    uint32_t *launches_before; /* by call, and one past the last */
    index_list breaks;         /* the calls that a capture does not allow */
    capture_check of_steps;
} capture_map;

capture_map capture_map_build(const model *m);
void capture_map_free(capture_map *known);

/* For the loop that makes these launches, which are in order. */
capture_check check_capture(const capture_map *known, const index_list *launches);

#endif
