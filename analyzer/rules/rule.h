/* A rule looks at calls one by one, says what each cost and how its fix would edit it, and later
 * puts its findings into words. Grouping, gains and severity are not its business. */
#ifndef CUWHY_RULES_RULE_H
#define CUWHY_RULES_RULE_H

#include "model/usage.h"
#include "rules/races.h"

/* In the order in which they get to claim a call. */
/* clang-format off */
#define RULES(X) \
    X(launch_blocking) X(blocking_copy) X(pageable_copy) X(default_stream) X(implicit_sync) \
    X(alloc_churn) X(lazy_load) X(host_wait) X(host_callback) X(queue_aliasing) \
    X(queue_full) X(single_stream) X(launch_bound) X(host_bound) X(device_full) \
    X(copy_engine) X(device_launch) X(unordered_access) X(unrecorded_event) X(capture_escape) \
    X(stuck)
/* clang-format on */

typedef enum { SEVERITY_NOTE, SEVERITY_WARNING, SEVERITY_ERROR } severity;
typedef enum { CONFIDENCE_OBSERVED, CONFIDENCE_PROVEN, CONFIDENCE_INFERRED } confidence;
typedef enum { BY_SITE, BY_STREAM, BY_PROCESS } grouping;

typedef struct {
    uint32_t call;
    edit_set edits;
} call_edit;

/* What a call did to other streams, as a legacy-stream or load fence or by holding a lock. */
typedef struct {
    nanos delay;
    uint32_t victim; /* the call that it held up most */
    bool met_work;   /* a legacy-stream call that followed unfinished work */
    bool held_work;  /* one that unfinished work had to follow */
} fence_effect;

typedef struct rule rule;

typedef struct {
    const char *role;
    uint32_t call;
} related_call;

typedef struct {
    nanos start, end;
    uint32_t stream;
} replayed_op;

/* The operations around a call, as a fix would run them. */
typedef struct {
    uint32_t call, first_op;
    bool whole;
    VECTOR(replayed_op) ops;
} excerpt;

typedef struct {
    const rule *rule;
    VECTOR(call_edit) edits;
    index_list calls; /* the offending ones */
    uint32_t worst;
    nanos held, worst_held;
    bool qualifies;

    nanos gain, joint_gain; /* or NO_TIME */
    index_list needs;       /* findings */
    size_t companions;      /* of one of many small findings: how many fixes share its joint gain */
    bool is_spoken_for;     /* by another of those */
    bool always_shown;
    bool upper_bound; /* the gain crosses a collective */
    severity severity;
    confidence confidence;
    const char *action; /* "pinning this buffer"; for a finding with no fix, its headline */
    char *message, *fix;
    VECTOR(related_call) related;
    excerpt alone; /* from the replay that gave its gain */
} finding;

typedef struct {
    const model *m;
    const trace *t;
    usage usage;
    fence_effect *fences;               /* by call */
    uint32_t *released;                 /* by call: the allocation that it frees */
    uint32_t *site_calls;               /* by site: how many */
    uint32_t first_kernel, last_kernel; /* calls */
    ordering_faults faults;
    uint32_t last_collective; /* a call */
    uint64_t collectives;
    nanos collective_time;
    VECTOR(finding) findings;
    nanos untraced_span, untraced_time, total_gain, replay_error; /* or NO_TIME */
} analysis;

/* The call in question, and what came before it. */
typedef struct {
    uint32_t index;
    const call *c;
    const call_model *timed;
    uint32_t previous;  /* the last offender of the finding that it would join */
    uint32_t offenders; /* how many that finding has */
    uint32_t latest_kernel, latest_async;
    nanos quiet_since; /* when all earlier calls and their work had ended */
    void *state;       /* from the rule's prepare */
} candidate;

typedef struct {
    bool offends;   /* else the fix only has to edit it too */
    bool qualifies; /* a finding needs at least one such call */
    nanos held;
    edit_set edits;
    call_edit companions[2]; /* other calls that the fix edits with it */
} match;

struct rule {
    const char *name;
    grouping grouping;
    bool claims;      /* its calls belong to it alone; others judge streams, pauses or the device */
    bool explains;    /* it has no fix */
    bool correctness; /* it has no gain, sets its own severity, and sees a warm-up too */
    bool needs_gpu_times;
    void *(*prepare)(const analysis *a); /* optional; the result is passed to free */
    match (*match)(const analysis *a, const candidate *at);
    void (*describe)(const analysis *a, finding *f);
};

#define DECLARE_RULE(name) extern const rule name##_rule;
RULES(DECLARE_RULE)

void analysis_run(analysis *a, const model *m);
void analysis_free(analysis *a);

void collect_findings(analysis *a);
/* The replays that need no findings, with and without the tracer's cost. */
void replay_as_it_is(analysis *a);
void predict_gains(analysis *a);
/* A new plan, of a finding's fix and those that it needs. */
edit_set *plan_of_fix(const analysis *a, const finding *f);
/* Around its worst call, with its fix and those that it needs. The caller frees the ops. */
excerpt excerpt_of_fix(const analysis *a, const finding *f);

/* Alone or in company; NO_TIME if neither was predicted. */
static inline nanos best_gain(const finding *f)
{
    return MAX(f->gain, f->joint_gain);
}

/* 2% of the span. */
static inline bool is_significant(const analysis *a, nanos time)
{
    return time > 0 && time >= model_span(a->m) / 50;
}

/* Whether the host could not know, when it made the call `at`, that `earlier` was done. */
static inline bool was_unfinished(const model *m, uint32_t earlier, uint32_t at)
{
    return earlier && (!m->calls[earlier].settled_by || m->calls[earlier].settled_by >= at);
}

static inline nanos time_in_call(const call *c)
{
    return c->end - c->start - c->tracer_ns;
}

#endif
