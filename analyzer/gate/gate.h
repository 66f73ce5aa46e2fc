/* `cuwhy check` in steps: gather the hazards of a run, match them with the entries of baselines and
 * suppressions, judge what is left, and write the verdict. */
#ifndef CUWHY_GATE_GATE_H
#define CUWHY_GATE_GATE_H

#include "gate/baseline.h"
#include "report/document.h"

typedef VECTOR(char *) string_list;

typedef struct {
    string_list rules; /* globs */
    bool by_severity, by_gain;
    severity least_severity;
    nanos most_gain;   /* 0 if the threshold is a share */
    double most_share; /* of the span */
    bool has_baseline, timing_rules, allow_incomplete, allow_empty;
} gate_policy;

/* One rule at one place, in however many processes. */
typedef struct {
    json_t *report;  /* on the process in which it is worst */
    json_t *finding; /* within that report */
    char *file;      /* a normal path, or NULL */
    const char *names[FIELD_COUNT];
    severity level;
    nanos gain;
    double share;

    const baseline_entry *accepted_by;
    const baseline_entry *outgrown; /* an entry that matches it, and more than its count */
    const char *chosen_because;     /* NULL if no gate looks at it */
} hazard;

typedef struct {
    gate_policy policy;
    entry_list entries;
    VECTOR(hazard) hazards;
    size_t traces;
    string_list problems; /* why the run fails whatever its findings */
    string_list remarks;
} gate;

static inline bool is_failure(const hazard *h)
{
    return h->chosen_because && !h->accepted_by;
}

/* Functions that return false have complained. */

/* Adds a file's entries. If `text` is not NULL, it receives the file's text. */
bool load_baseline(entry_list *entries, const char *path, char **text);

/* Analyses traces and folders of traces. */
bool gather_hazards(gate *g, char *const *paths, size_t count, const report_options *options);

/* Traces a command and gathers its hazards. Its traces stay in `keep`, unless that is NULL. */
bool gather_from_command(gate *g, char **argv, const char *keep, const report_options *options);

/* Takes the reason, which becomes a problem or, if the policy allows it, a remark. */
void note_incomplete(gate *g, char *reason);

/* Whether baselines take account of such findings. */
bool belongs_in_baseline(const gate_policy *policy, const char *rule_name, severity level);

/* Sets the verdict on each hazard, and the tallies of each entry. */
void judge(gate *g);
bool is_stale(const gate *g, const baseline_entry *entry);
size_t count_failures(const gate *g);

/* New strings. `old` is the text that the entries of `path` came from, or NULL. */
char *updated_baseline(const gate *g, const char *path, const char *old);
char *sarif_log(const gate *g);

void write_verdict(FILE *out, const gate *g);
void gate_free(gate *g);

#endif
