/* What the warnings that a report lists add up to, for some of a run's processes. */
#ifndef CUWHY_FORMATS_OUTLOOK_H
#define CUWHY_FORMATS_OUTLOOK_H

#include "formats/figure.h"

typedef struct {
    pace pace;
    nanos gain;       /* in the pace's unit */
    int64_t fixes;    /* listed warnings with a gain */
    int64_t unlisted; /* further fixes that the gain includes, since those need them */
    int64_t unknown;  /* listed warnings without a gain */
    figure most_held; /* of those */
    bool has_others;  /* the report lists warnings of other processes too */
    bool has_more;    /* --all lists further warnings, which the gain leaves out */
    bool upper_bound;
    bool gains_overlap; /* the listed figures add up to clearly more than the gain */
} outlook;

/* For the job, or for the process if the job is NULL. */
outlook outlook_of(const run_result *run, const job_result *job, const process_result *process);

/* "67 ms a step; 41 ms with the two fixes below" */
phrase outlook_phrase(const outlook *o);

/* "67 ms a step", or "60 ms a step (67 ms as traced)" */
phrase pace_phrase(pace p);

#endif
