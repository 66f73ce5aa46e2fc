/* The collective at which a job's ranks parted: one that some of them never entered, or in place of
 * which they entered another. */
#ifndef CUWHY_RESULT_JOB_PARTING_H
#define CUWHY_RESULT_JOB_PARTING_H

#include "result/job/job.h"

typedef struct {
    const meeting *met;         /* NULL if they did not part */
    const attendance *expected; /* a rank that did what the program meant to */
    index_list strays;          /* members */
    const attendance *instead;  /* what one of those entered; NULL if they entered nothing */
    const attendance *held_in;  /* where the first waited, if all absent ranks wait themselves */
    bool strays_died;           /* before they could have come */
    nanos waited;
} parting;

/* The first collective that the ranks at the end of a chain of waits never entered. */
parting absence_find(const job *j);

/* The first that they disagree on. */
parting mismatch_find(const job *j, const parting *absence);

static inline nanos entered_at(const job *j, const attendance *a)
{
    return a->entry->entered + member_of(j, a)->offset;
}

static inline nanos time_inside(const job *j, const attendance *a)
{
    nanos left =
        a->entry->left != NO_TIME ? a->entry->left : member_of(j, a)->course->recorded_until;
    return left == NO_TIME ? 0 : left - a->entry->entered;
}

static inline bool parted_earlier(const job *j, const parting *a, const parting *b)
{
    return a->met && (!b->met || entered_at(j, a->expected) < entered_at(j, b->expected));
}

#endif
