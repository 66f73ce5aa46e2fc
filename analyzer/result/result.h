/* What the analysis of a run found, as plain data that outlives the traces and their models. Every
 * format, the gate and the comparison of two runs read this, and none of them changes it.
 *
 * All text is valid UTF-8, and may still hold control characters. What is unknown is NULL, NO_TIME
 * or NO_NUMBER. docs/json-report.md says more about the figures. */
#ifndef CUWHY_RESULT_RESULT_H
#define CUWHY_RESULT_RESULT_H

#include "base/arena.h"
#include "result/job/course.h"
#include "result/site.h"

/* Spans differ by a few percent from run to run, so the tracer's cost is mentioned only when it is
 * more than this share of the span. */
enum { NOTICEABLE_TRACER_PERCENT = 5 };

#define WAIT_KINDS(X) \
    X(WAIT_EVENT, "event") \
    X(WAIT_VALUE, "value") \
    X(WAIT_LEGACY_FENCE, "legacy-fence") \
    X(WAIT_HOST, "host") \
    X(WAIT_UNRECORDED_EVENT, "unrecorded-event")

typedef enum { WAIT_KINDS(CUWHY_ENUMERATOR) WAIT_KIND_COUNT } wait_kind;

extern const char *const site_role_names[SITE_ROLE_COUNT];
extern const char *const wait_kind_names[WAIT_KIND_COUNT];
extern const char *const edge_kind_names[EDGE_KIND_COUNT];
extern const char *const severity_names[SEVERITY_ERROR + 1];
extern const char *const confidence_names[CONFIDENCE_INFERRED + 1];

/* With their labels, two pictures of this width fit side by side in a text report. */
enum { PICTURE_COLUMNS = 32 };

typedef enum {
    CELL_KERNEL,
    CELL_COPY,
    CELL_HOST_FUNCTION,
    CELL_BRIEF_WORK, /* too short to fill any column */
    CELL_IDLE
} picture_cell;

typedef struct {
    const char *label;
    picture_cell cells[PICTURE_COLUMNS];
    size_t length;
} picture_row;

typedef LIST(picture_row) picture_rows;

/* The same operations as traced and as replayed with a fix, with a row for each stream. */
typedef struct {
    nanos column;
    bool whole;                 /* else it shows only the surroundings of the worst call */
    picture_rows before, after; /* empty if the finding has no picture */
} picture;

typedef struct {
    const char *id, *rule;
    grouping grouping;
    severity severity;
    confidence confidence;
    int baseline_format; /* the first whose writer could find it */
    bool shown;          /* worth showing without --all */
    bool crowded_out;    /* shown, but not among the run's most valuable */
    bool upper_bound;    /* the gain crosses a collective */
    bool can_replay_fix; /* see live_process_replay_fix */

    const char *action; /* "pinning this buffer" */
    bool explains;      /* it promises no gain, and its action is a whole headline */
    const char *message, *fix;
    /* The first is the cause: its rule's example among the offending calls. */
    LIST(site_result) sites;
    const char *stream; /* "stream 3", if its rule judges streams */
    int64_t count;      /* of offending calls */
    uint64_t bytes;     /* that those copied */

    nanos gain, joint_gain, held;
    nanos added_gain; /* the best gain, without what the fixes that it needs earn by themselves */
    nanos gain_per_step;          /* of the fix alone; in a run's findings, as `most_gain` */
    double step_share;            /* the part of a gain that falls in one step; 0 without steps */
    nanos one_off;                /* what the fix costs once */
    LIST(site_result) blocked_by; /* what must change before the fix can be applied at all */
    uint64_t variant;             /* tells apart the findings of one rule at one line; else 0 */

    nanos span; /* of its process, which the gains are shares of */

    LIST(uint32_t) needs; /* the findings to fix with it, as indexes of the list that it is in */
    int64_t other_fixes;  /* if it is one of many small fixes: how many others share the gain */

    picture picture;

    size_t process, index; /* the process that all of the above is from, and its place in that */

    /* These two are set if its rule judges sites. */
    site_result grouped_at; /* where the offending calls are; a rule may blame another site */
    uint16_t place_hash;    /* of that site's file name and line */

    /* In a run's findings, these cover all processes, and so do `count`, `bytes` and `shown`. */
    int64_t processes;
    LIST(int64_t) ranks; /* in which the fix must be made; set earlier if it is about a whole job */
    nanos least_gain, most_gain; /* of the fix alone */
    nanos span_of_most_gain;
    nanos most_best_gain;   /* alone or with other fixes; 0 if no process has one */
    double most_best_share; /* the same as a share of the span, maybe of another process */
    size_t position;        /* among the findings as they were met, which breaks ties */
} finding_result;

typedef LIST(finding_result) finding_results;

/* Calls at one site that returned one error. */
typedef struct {
    site_result site;
    int code;
    const char *name;
    int64_t count;
    bool expected; /* a library tried something while it started, and went on */
} failure_result;

typedef struct {
    const char *name;
    site_result site; /* of the call that ends the pause, if it is one */
    nanos time;
} step_part;

typedef struct {
    int64_t count;    /* 0 if there are no steps */
    site_result site; /* of the first launch */
    nanos median, mean;
    nanos untraced_extent;    /* of them all; NO_TIME if they are the whole span */
    nanos untraced, gpu_work; /* of a mean step */
    double kernels;           /* in a mean step */
    LIST(step_part) parts;    /* which make up a mean step */
} steps_result;

typedef struct {
    const char *name;
    site_result site;
    int64_t count;
    nanos total;
} kernel_result;

typedef struct {
    int64_t ordinal;
    const char *uuid, *name;
    nanos busy, overlapped;
    int64_t streams, most_streams_at_once;
} device_result;

typedef struct {
    const char *name;
    site_result site;
    int64_t count;
} work_result;

typedef struct {
    wait_kind kind;
    int64_t stream; /* the id of the one that is waited for */
    site_result site, source;
    int64_t count;
} wait_result;

typedef struct {
    int64_t id, device;
    stream_kind kind;
    int priority;
    site_result creator;
    int64_t kernels, copies;
    nanos busy, overlapped;
    uint64_t released_by[EDGE_KIND_COUNT];
    LIST(work_result) work;
    LIST(wait_result) waits;
    int64_t unlisted; /* work and waits for which those lists had no room */
} stream_result;

typedef struct {
    arena memory; /* owns all that the members point to */
    const char *path, *program, *host, *scope, *cupti;
    size_t source; /* its index among the run's sources, some of which may be unreadable */
    int64_t pid, rank;
    int64_t origin_ns, from_ns, to_ns; /* by the wall clock: time 0, and the span's two ends */
    bool may_use_mps;
    int64_t matching_ranges; /* of the NVTX range that was asked for */

    bool complete;        /* the trace was closed, and lacks no records */
    bool has_collectives; /* it ran NCCL's kernels */
    bool cupti_lasted;    /* GPU work was recorded, and up to the end */
    bool has_windows;     /* only parts of the run were recorded */
    bool stopped_early;   /* at the size limit, or for another profiler */
    int64_t dropped_records, calls, kernels, copies;
    int64_t analysed_calls;  /* fewer than `calls` if the trace was abridged */
    int64_t unlisted_faults; /* errors and possible races for which it then had no room */
    LIST(const char *) caveats;
    LIST(int64_t) shared_gpu_with; /* process ids */

    /* Without GPU times, these are all unknown. */
    nanos span, gpu_work, inferred, waits, host_work, unexplained;
    nanos untraced_span, total_gain, replay_error;
    nanos listed_gain; /* of the warnings that its report lists, and the fixes that those need */
    critical_path critical_path;
    nanos other_work;  /* the part of gpu_work that was issued outside the judged part */
    bool fits_poorly;  /* so that no claim about gains, or the lack of them, can be made */
    bool gpu_is_limit; /* its kernels fill the steps, and there is nothing to warn about */
    bool lacks_lines; /* a shown finding blames the user's own code, which was built without them */

    steps_result steps;
    LIST(kernel_result) top_kernels;
    nanos kernel_time; /* the sum over all judged kernels */

    LIST(failure_result) failures;
    LIST(device_result) devices;
    LIST(stream_result) streams;
    course course;
    finding_results findings; /* its own, in no order */
    LIST(uint32_t) in_run; /* for each of those: the index of the run's finding that includes it */
} process_result;

/* What the other ranks meant for one of a course's stops. */
typedef struct {
    nanos waited;         /* for the last rank to arrive. The rest of the stop is transfer */
    uint32_t last;        /* that rank's index in the job, if it waited */
    uint32_t first_entry; /* from 1, of those that were matched and timed; or 0 */
} stop_state;

/* Where a rank was when the ranks of its job parted. */
typedef enum { PARTED_UNKNOWN, PARTED_INSIDE, PARTED_ELSEWHERE, PARTED_ABSENT } parted_kind;

/* The times are those of one step, on average. */
typedef struct {
    size_t process;
    int64_t rank;
    nanos own;               /* had it never waited for another rank, nor for a transfer */
    nanos waiting, transfer; /* which may overlap its own work */
    nanos on_critical_path;
    nanos clock_error; /* how far its clock is ahead of the first rank's */
    size_t like;       /* the first of the job's ranks that behaves as it does; maybe itself */

    nanos offset;                  /* to add to its own times, to get the job's */
    uint32_t first_step, end_step; /* of its course: those that were compared */
    const stop_state *stops;       /* by stop of its course, from 1 */
    parted_kind parted;
    const course_entry *parted_in; /* what it entered then; or NULL */
} rank_result;

/* A step in which a rank kept others waiting, by a cause that a finding names. */
typedef struct {
    uint32_t rank, step;          /* an index of the job's ranks, and a step of that one's course */
    const course_activity *cause; /* as some rank has it */
    nanos excess;
} late_result;

typedef struct {
    int64_t size, hosts;
    LIST(rank_result) ranks;
    LIST(int64_t) missing;
    bool shares_gpus;
    bool fits_poorly;    /* the model of a rank does */
    int64_t collectives; /* that were matched and timed */
    int64_t steps;       /* that were compared; a run without steps is one */
    nanos step, untraced_step, gain_per_step;
    nanos exposed, hidden; /* in a step */
    LIST(late_result) late_steps;
} job_result;

typedef struct {
    const char *path, *problem;
} unreadable_file;

typedef struct {
    arena memory;
    LIST(process_result) processes;
    LIST(job_result) jobs;
    LIST(unreadable_file) unreadable; /* which the rest of the result knows nothing of */
    finding_results findings;         /* ranked; one that several processes have stands once */
    nanos total_gain;                 /* the largest of any process */
    bool goes_by_steps;               /* a report gives its times for one step */
} run_result;

void run_result_free(run_result *run);

int64_t findings_count(finding_results findings, severity level);

/* A new string. Ids are stored in users' files, so this must not change. */
char *finding_id(const char *rule_name, uint64_t identity);

/* Its first site with that role, or NULL. */
const site_result *finding_site(const finding_result *f, site_role role);

/* NULL if it is in none. */
const job_result *job_of_process(const run_result *run, const process_result *process);

/* An error or a possible race: it is about wrong results, and not about time. */
bool finding_is_about_results(const finding_result *f);

static inline int64_t known_or_zero(int64_t number)
{
    return number == NO_NUMBER ? 0 : number;
}

static inline const site_result *finding_cause(const finding_result *f)
{
    return &f->sites.items[0];
}

/* Alone or with other fixes; NO_TIME if neither was predicted. */
static inline nanos finding_best_gain(const finding_result *f)
{
    return MAX(f->gain, f->joint_gain);
}

static inline nanos finding_per_step(const finding_result *f, nanos gain)
{
    return (nanos)((double)gain * f->step_share);
}

/* Steps that fill less of the span do not speak for the run. */
enum { FILLING_PERCENT = 75 };

static inline bool steps_fill_the_span(const process_result *process)
{
    double filled = (double)process->steps.mean * (double)process->steps.count;
    return filled * 100 > (double)process->span * FILLING_PERCENT;
}

static inline bool has_main_loop(const process_result *process)
{
    return process->steps.count && steps_fill_the_span(process);
}

/* Whether a figure for one step stands for all of its gain. */
static inline bool finding_falls_in_steps(const process_result *process, const finding_result *f)
{
    return has_main_loop(process) &&
           f->step_share * (double)process->steps.count * 100 > FILLING_PERCENT;
}

static inline bool is_tracer_noticeable(nanos traced, nanos untraced)
{
    return untraced != NO_TIME && traced - untraced > traced / (100 / NOTICEABLE_TRACER_PERCENT);
}

static inline const process_result *finding_process(const run_result *run, const finding_result *f)
{
    return &run->processes.items[f->process];
}

#endif
