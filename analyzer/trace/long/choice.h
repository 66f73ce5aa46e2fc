/* Chooses the stretches of a long trace that are loaded, and which one counts for each other one.
 */
#ifndef CUWHY_TRACE_LONG_CHOICE_H
#define CUWHY_TRACE_LONG_CHOICE_H

#include "trace/long/skim.h"

typedef struct {
    bool is_kept;
    bool is_alone; /* it is like no other, and so counts for none */
    size_t phase;  /* how many of those there are up to it */
    /* If it is kept, the sums over itself and those that it counts for. */
    nanos time;
    uint64_t calls;
} stretch_choice;

typedef struct {
    const skim *s;
    stretch_choice *of; /* by stretch */
    uint64_t rows;      /* of those that are kept, and their context */
    size_t first_judged, last_judged;
    size_t loop_end;      /* the stretch in which the main loop ends */
    size_t unkept_faults; /* that were found, and had no room */
} choice;

/* Keeps the first and the last stretch. */
choice choice_begin(const skim *s);
void choice_free(choice *c);

/* Keeps a stretch that counts for itself alone. */
void choice_keep(choice *c, size_t index);

/* Keeps the ends of the judged part and of the main loop, and the first novel stretches. */
void choice_keep_landmarks(choice *c);

/* Whether it is novel and judged, and had no room. */
bool choice_lacks(const choice *c, size_t index);

/* Keeps as many more as there is room for, and gives each of the rest to the one most like it. */
void choice_represent_rest(choice *c);

#endif
