/* The figure that a finding shows, its headline, and the order in which findings are listed. The
 * text report and the page both take them from here, and the verdict is made of them. */
#ifndef CUWHY_FORMATS_FIGURE_H
#define CUWHY_FORMATS_FIGURE_H

#include "result/result.h"

/* The time that gains are taken from: that of a step, or of the span. */
typedef struct {
    bool per_step;
    nanos traced; /* NO_TIME without GPU times */
    nanos time;   /* without the tracer, if its cost is noticeable; else as traced */
} pace;

/* A job's ranks all have the job's pace. */
pace pace_of_process(const run_result *run, const process_result *process);
pace pace_of_job(const run_result *run, const job_result *job);

typedef enum {
    FIGURE_NONE,    /* the finding is a fault, or only explains */
    FIGURE_GAIN,    /* of its fix alone */
    FIGURE_ADDED,   /* what its fix adds to those that it needs */
    FIGURE_HELD,    /* its gain is unknown, and this is how long its calls held things up */
    FIGURE_UNKNOWN, /* not even that is known */
    FIGURE_NOTHING  /* its gain rounds to 0% */
} figure_kind;

typedef struct {
    figure_kind kind;
    nanos time;    /* 0 for the kinds that show no number */
    bool per_step; /* else the time is for the whole span */
    int percent;   /* of its process's pace if per step, and else of the span */
} figure;

/* All of these take one of the run's findings. */
figure figure_of_finding(const run_result *run, const finding_result *f);
/* "20 ms a step", "up to 21 ms", or empty. */
phrase figure_phrase(const run_result *run, const finding_result *f);
/* "pinning this buffer would save about 20 ms a step (30%)" */
phrase finding_headline(const run_result *run, const finding_result *f);

/* A time of the whole span, such as a gain, in the unit of that finding's figure. */
nanos figure_scale(const run_result *run, const finding_result *f, nanos time);

typedef enum { SECTION_WRONG_RESULTS, SECTION_WARNINGS, SECTION_NOTES } report_section;

report_section section_of_finding(const finding_result *f);

/* A new list of the indexes of all the run's findings: by section, and then by the number that each
 * shows. Times for a step come before those for the span, and both before findings without one. */
index_list findings_in_reading_order(const run_result *run);

#endif
