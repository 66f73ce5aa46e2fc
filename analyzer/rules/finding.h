/* A finding is one fix, or one fault. It is built in four steps, and no step changes what an
 * earlier one wrote: the rule finds it, the replay gives its payoff, verdict.c judges it, and the
 * rule words it. */
#ifndef CUWHY_RULES_FINDING_H
#define CUWHY_RULES_FINDING_H

#include "model/edits.h"
#include "trace/trace.h"

typedef enum { SEVERITY_NOTE, SEVERITY_WARNING, SEVERITY_ERROR } severity;
typedef enum { CONFIDENCE_OBSERVED, CONFIDENCE_PROVEN, CONFIDENCE_INFERRED } confidence;

typedef enum {
    REMEDY_REPLAYED,   /* its edits stand for its fix */
    REMEDY_UNMEASURED, /* it has a fix that no edit can stand for */
    REMEDY_NONE        /* it only explains */
} remedy_kind;

/* How sure it is that results are wrong, or that the program is stuck. */
typedef enum { FAULT_UNLIKELY, FAULT_POSSIBLE, FAULT_LIKELY } fault_level;

typedef struct {
    uint32_t call;
    edit_set edits;
} call_edit;

typedef struct {
    nanos gain;       /* of its fix alone; or NO_TIME */
    nanos joint_gain; /* with the fixes that it needs; or NO_TIME */
    index_list needs; /* findings */
    nanos without_it; /* the part of the joint gain that the others earn by themselves */
    /* If it is one of many small findings: how many more share its joint gain. */
    size_t other_fixes;
    bool folded;      /* one of those others is shown in its place */
    bool withdrawn;   /* its rule does not believe the replay, so `gain` is NO_TIME */
    bool upper_bound; /* the real gain can only be smaller */
} payoff;

typedef struct {
    severity severity;
    bool shown; /* without --all */
} finding_verdict;

/* The part that a call plays in a finding or in a stream. */
#define SITE_ROLES(X) \
    X(ROLE_OTHER, "other") \
    X(ROLE_CAUSE, "cause") \
    X(ROLE_LIBRARY, "library") \
    X(ROLE_WAITED_FOR, "waited-for") \
    X(ROLE_HELD_UP, "held-up") \
    X(ROLE_ITS_WORK, "its-work") \
    X(ROLE_ALLOCATION, "allocation") \
    X(ROLE_RELEASE, "release") \
    X(ROLE_BEFORE_PAUSE, "before-pause") \
    X(ROLE_HOST_WORK, "host-work") \
    X(ROLE_HOST_ACCESS, "host-access") \
    X(ROLE_SAME_FIX, "same-fix") \
    X(ROLE_BLOCKER, "blocker") \
    X(ROLE_CAPTURE, "capture") \
    X(ROLE_INDEPENDENT, "independent") \
    X(ROLE_STREAM_CREATION, "stream-creation") \
    X(ROLE_WORK, "work") \
    X(ROLE_WAIT, "wait") \
    X(ROLE_SOURCE, "source")

typedef enum { SITE_ROLES(CUWHY_ENUMERATOR) SITE_ROLE_COUNT } site_role;

typedef struct {
    site_role role;
    uint32_t call;
    uint32_t sample_stack; /* of a host access, or of host work in the pause before that call */
} related_call;

typedef struct {
    const char *action; /* "pinning this buffer"; for a finding with no gain, its headline */
    char *message, *fix;
    char *assumption; /* optional: what the gain rests on, which holds for any wording of the fix */
    VECTOR(related_call) related;
} wording;

typedef struct rule rule;

typedef struct {
    const rule *rule;
    index_list calls; /* the offending ones; counted_calls gives their number in the run */
    VECTOR(call_edit) edits;
    uint32_t costliest; /* of those that qualify */
    uint32_t example;   /* the call that is shown: the costliest, unless the rule picks another */
    nanos held, example_held;
    uint64_t bytes;
    confidence confidence;
    remedy_kind remedy;
    fault_level fault;
    nanos one_off;          /* what its fix costs once; or NO_TIME */
    index_list blocked_by;  /* calls that must change before its fix can be applied at all */
    bool can_avoid_one_off; /* there is a second fix that costs nothing */

    bool repeats_fetch;  /* see fetches.h */
    bool sets_pace;      /* its pauses are waits for a producer, which no other fix makes faster */
    bool outside_timing; /* see set_up.h */
    bool dismissed;      /* on a closer look it is no finding */
    const char *excuse;  /* why it needs no fix, as a headline; or NULL */
    index_list same_fix; /* other findings that its fix covers, and whose edits it holds */
    bool is_covered;     /* it is among another's same_fix */
    uint32_t variant;    /* how many of its rule's findings on its line come before it */
    int baseline_format; /* as in its rule, unless `decide` raises it */

    payoff payoff;
    finding_verdict verdict;
    wording words;
} finding;

typedef VECTOR(finding) finding_list;

void findings_free(finding_list *findings);

/* Alone or with others; NO_TIME if neither was predicted. */
static inline nanos best_gain(const payoff *worth)
{
    return MAX(worth->gain, worth->joint_gain);
}

/* Most of a joint gain can be another fix's. */
static inline nanos added_gain(const payoff *worth)
{
    return worth->joint_gain == NO_TIME
               ? worth->gain
               : MAX(MAX(0, worth->gain), worth->joint_gain - worth->without_it);
}

#endif
