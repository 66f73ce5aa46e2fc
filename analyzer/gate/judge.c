/* Decides which hazards the entries accept, and which of the rest fail the gate. */
#include "gate/gate.h"

#include "gate/catalog.h"

#include <fnmatch.h>
#include <string.h>

/* Entries with counts may overlap, so hazards are assigned to them as a maximum matching: the
 * verdict then depends neither on the order of the lines nor on that of the findings. */
typedef struct {
    gate *g;
    index_list *candidates; /* by hazard: the entries with a count that match it */
    size_t *visited;        /* by entry: the last search that tried to make room in it */
    size_t search;
} matching;

static bool names_rule(const gate_policy *policy, const char *rule_name)
{
    EACH (glob, policy->rules)
        if (!fnmatch(*glob, rule_name, 0))
            return true;
    return false;
}

bool belongs_in_baseline(const gate_policy *policy, const char *rule_name, severity level)
{
    bool asked_for = policy->timing_rules;
    EACH (glob, policy->rules)
        asked_for |= !strcmp(*glob, rule_name);
    return asked_for || !depends_on_timing(rule_name, level);
}

static const char *why_chosen(const gate_policy *policy, const hazard *h)
{
    if (policy->has_baseline && !belongs_in_baseline(policy, h->names[FIELD_RULE], h->level))
        return NULL;
    if (names_rule(policy, h->names[FIELD_RULE]))
        return "its rule is not allowed";
    if (policy->by_severity && h->level >= policy->least_severity)
        return "its severity is not allowed";
    if (policy->by_gain &&
        (policy->most_gain ? h->gain > policy->most_gain : h->share > policy->most_share))
        return "its gain is over the threshold";
    if (policy->rules.count || policy->by_severity || policy->by_gain)
        return NULL;
    if (policy->has_baseline)
        return "the baseline lacks it";
    return h->level == SEVERITY_NOTE ? NULL : "warnings and errors are not allowed";
}

static void find_candidates(matching *m, size_t index)
{
    gate *g = m->g;
    hazard *h = &g->hazards.items[index];
    bool counts =
        !g->policy.has_baseline || belongs_in_baseline(&g->policy, h->names[FIELD_RULE], h->level);
    EACH (entry, g->entries) {
        if (!entry_matches(entry, h->names))
            continue;
        if (!entry->allowed) {
            h->accepted_by = entry;
            entry->accepted++;
        } else if (counts) {
            PUSH(m->candidates[index], (uint32_t)(entry - g->entries.items));
        }
    }
}

static bool assign(matching *m, size_t index)
{
    gate *g = m->g;
    EACH (candidate_index, m->candidates[index]) {
        baseline_entry *entry = &g->entries.items[*candidate_index];
        if (m->visited[*candidate_index] == m->search)
            continue;
        m->visited[*candidate_index] = m->search;
        bool has_room = entry->accepted < entry->allowed;
        entry->accepted += has_room;
        for (size_t other = 0; !has_room && other < g->hazards.count; other++)
            has_room = g->hazards.items[other].accepted_by == entry && assign(m, other);
        if (has_room) {
            g->hazards.items[index].accepted_by = entry;
            return true;
        }
    }
    return false;
}

void judge(gate *g)
{
    matching m = {.g = g,
                  .candidates = NEW_ARRAY(index_list, g->hazards.count),
                  .visited = NEW_ARRAY(size_t, g->entries.count)};
    for (size_t index = 0; index < g->hazards.count; index++) {
        hazard *h = &g->hazards.items[index];
        h->chosen_because = why_chosen(&g->policy, h);
        find_candidates(&m, index);
        m.search++;
        if (!h->accepted_by && !assign(&m, index) && m.candidates[index].count) {
            baseline_entry *full = &g->entries.items[m.candidates[index].items[0]];
            full->excess++;
            h->outgrown = full;
        }
    }
    /* Nothing tells which of an outgrown entry's findings is the new one, so it accepts none. */
    for (size_t index = 0; index < g->hazards.count; index++) {
        hazard *h = &g->hazards.items[index];
        if (h->accepted_by && h->accepted_by->excess) {
            h->outgrown = h->accepted_by;
            h->accepted_by = NULL;
        }
        free(m.candidates[index].items);
    }
    free(m.candidates);
    free(m.visited);
}

bool is_stale(const gate *g, const baseline_entry *entry)
{
    return entry->accepted < MAX(entry->allowed, 1) &&
           belongs_in_baseline(&g->policy, entry->globs[FIELD_RULE], SEVERITY_ERROR);
}

size_t count_failures(const gate *g)
{
    size_t failures = 0;
    EACH (h, g->hazards)
        failures += is_failure(h);
    return failures;
}
