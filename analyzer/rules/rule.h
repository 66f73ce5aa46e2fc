/* A rule is one file that defines NAME_rule, and one row in local.mk. It looks at calls one by one,
 * and says what each cost and how its fix would edit it. Grouping, gains and severity are not its
 * business. */
#ifndef CUWHY_RULES_RULE_H
#define CUWHY_RULES_RULE_H

#include "rules/finding.h"
#include "rules/frameworks.h"
#include "rules/survey.h"

/* The call that a rule is asked about, and what came before it. */
typedef struct {
    uint32_t index;
    const call *c;
    call_hold hold;
    const call_timing *timed;
    uint32_t previous; /* the last offender of the finding that it would join */
    uint64_t nth;      /* how many offenders that would then have in the whole run */
    uint64_t spared;   /* how many of the earlier ones its fix leaves as they are */
    uint32_t latest_kernel, latest_async;
    nanos quiet_since; /* when all earlier calls and their work had ended */
    void *state;       /* from the rule's prepare */
} candidate;

/* A rule's answer about one call. All zeroes means that the rule does not apply. */
typedef struct {
    bool offends;   /* it is to blame; a call that only has edits is just changed by the fix */
    bool qualifies; /* it justifies a finding; offenders are dropped if none of them does */
    bool is_spared; /* it offends, and yet the fix leaves it as it is */
    nanos held;     /* for a fault: any measure of which call is the best example */
    edit_set edits;
    call_edit also_edits[2]; /* other calls that the fix changes with this one */
} match;

typedef enum {
    RULE_SAVES_TIME,
    RULE_EXPLAINS,   /* says why work did not overlap, where nothing can be done about it */
    RULE_FINDS_FAULT /* has no gain, and looks at a warm-up too */
} rule_purpose;

/* What one finding gathers the calls of. */
typedef enum { BY_SITE, BY_STREAM, BY_PROCESS } grouping;

/* Whether its findings can come and go with the load on the machine. */
typedef enum { TIMING_NEVER, TIMING_FOR_NOTES, TIMING_ALWAYS } timing_dependence;

struct rule {
    const char *name; /* also the heading of its section in docs/rules.md */
    rule_purpose purpose;
    grouping grouping;
    confidence confidence; /* unless `decide` changes it */
    timing_dependence depends_on_timing;
    int baseline_format; /* the first whose writer could find this, if that is not the very first */
    bool claims; /* its calls belong to it alone; other rules judge streams, pauses or the device */
    bool needs_gpu_times;
    bool counts_bytes;        /* its calls are at fault as copies, so their size is worth showing */
    bool explains_one_stream; /* its note is shown even where there is nothing to overlap with */

    /* Optional. The result is the candidates' state, and is passed to free. */
    void *(*prepare)(const survey *run);
    /* NULL for a rule about a whole job, whose findings are made in result/job/. */
    match (*match)(const survey *run, const candidate *at);
    /* Optional. With all calls matched, sets the example, confidence, remedy and so on. Without it,
     * a fault counts as likely. */
    void (*decide)(const survey *run, finding *f);
    /* Optional. Findings with the same key, other than 0, have one remedy and are shown as one. */
    uint64_t (*remedy_key)(const survey *run, const finding *f);
    /* Optional. Whether the replay's gain says nothing about what the fix is worth. */
    bool (*doubts_gain)(const survey *run, const finding *f);

    void (*word)(const survey *run, const finding *f, wording *w);
    /* Optional. Its fix in frameworks' words; the first row that fits is used. */
    const framework_advice *advice;
};

/* A collective waits for the other ranks, so what this one gains before it may be lost there. */
static inline bool crosses_collective(const survey *run, const finding *f)
{
    return f->calls.items[0] <= run->collectives.last_call;
}

/* Offers every call to each rule. */
finding_list collect_findings(const survey *run);

/* Both need every finding's payoff. */
void judge_findings(const survey *run, finding_list *findings);
wording word_finding(const survey *run, const finding_list *findings, const finding *f);

#endif
