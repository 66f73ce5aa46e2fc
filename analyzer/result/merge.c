/* A finding that several processes have becomes one finding of the run.
 *
 * Findings of a rule that judges sites are the same if they are on the same line of the same file,
 * and all others if their ids are. Ids would not do for sites: an id numbers the like calls that a
 * process made in a function, so processes that took different paths through it can give one line
 * two ids, or two lines one. */
#include "result/merge.h"

#include "base/source_path.h"
#include "common/map.h"
#include "result/job/judge.h"
#include "result/ranking.h"
#include "result/shared_gpu.h"
#include "result/shortlist.h"

typedef struct {
    arena *memory;
    VECTOR(finding_result) findings; /* in the order in which they were met */
    map by_cause, by_offenders;      /* from a site's key to a place in `findings`, from 1 */
    map ids;                         /* the hashes of those that are taken */
    index_list *met_as;              /* by process, then by its finding: an index of `findings` */
} merger;

/* A site without a source line goes by its module and offset, and one without those by the id. */
static uint64_t key_of(const finding_result *f, const site_result *s)
{
    if (f->grouping != BY_SITE || !(s->file || s->module))
        return hash_text(0, f->id);
    char *file = normal_path(s->file);
    uint64_t key = hash_text(hash_text(f->variant, f->rule), file ? file : s->module);
    free(file);
    return hash_mix(key, (uint64_t)known_or_zero(s->file ? s->line : s->offset));
}

uint64_t merge_key(const finding_result *f)
{
    return key_of(f, finding_cause(f));
}

/* The first to have an id keeps it, and others get a suffix that comes from their place. */
static const char *unique_id(merger *m, const finding_result *f)
{
    const char *id = f->id;
    for (unsigned suffix = f->place_hash; map_get(&m->ids, hash_text(0, id)); suffix++)
        id = arena_keep(m->memory, format_string("%s-%04x", f->id, suffix));
    map_put(&m->ids, hash_text(0, id), true);
    return id;
}

static finding_result of_one_process(const finding_result *own)
{
    finding_result f = *own;
    f.least_gain = f.most_gain = f.gain;
    f.span_of_most_gain = f.span;
    f.most_best_gain = MAX(0, finding_best_gain(&f));
    f.most_best_share = (double)f.most_best_gain / (double)MAX(1, f.span);
    return f;
}

/* The process in which the finding is worst gives the words, the sites, and the gains with the span
 * that they are shares of. */
static finding_result combined(const finding_result *known, const finding_result *added)
{
    finding_result both = ranking_by_importance(added, known) < 0 ? *added : *known;
    both.id = known->id;
    both.position = known->position;
    both.count = known->count + added->count;
    both.bytes = known->bytes + added->bytes;
    both.shown = known->shown || added->shown;
    both.least_gain = MIN(known->least_gain, added->least_gain);
    const finding_result *gains_most = added->most_gain > known->most_gain ? added : known;
    both.most_gain = gains_most->most_gain;
    both.gain_per_step = gains_most->gain_per_step;
    both.span_of_most_gain = gains_most->span_of_most_gain;
    both.most_best_gain = MAX(known->most_best_gain, added->most_best_gain);
    both.most_best_share = MAX(known->most_best_share, added->most_best_share);
    both.processes = known->processes;
    return both;
}

/* Returns its place in the merger's findings, from 1. The two keys differ only for a rule that may
 * blame either of two calls, such as an allocation or its free, whichever took longer. */
static size_t add_finding(merger *m, const finding_result *own)
{
    uint64_t cause = merge_key(own), offenders = key_of(own, &own->grouped_at);
    size_t place = map_get(&m->by_cause, cause);
    place = place ? place : map_get(&m->by_offenders, offenders);
    finding_result added = of_one_process(own);
    if (place && place <= m->findings.count) {
        m->findings.items[place - 1] = combined(&m->findings.items[place - 1], &added);
    } else {
        added.id = unique_id(m, own);
        added.position = m->findings.count;
        PUSH(m->findings, added);
        place = m->findings.count;
    }
    map_put(&m->by_cause, cause, place);
    map_put(&m->by_offenders, offenders, place);
    return place;
}

/* One process can have a finding twice, if it spells the path of a file in two ways. */
static void add_process(merger *m, const process_result *process, index_list *met_as)
{
    map seen = {0};
    EACH (own, process->findings) {
        size_t place = add_finding(m, own);
        m->findings.items[place - 1].processes += !map_get(&seen, place);
        map_put(&seen, place, true);
        PUSH(*met_as, (uint32_t)(place - 1));
    }
    map_free(&seen);
}

/* Turns indexes of its process's findings into those of the run's, among which it has this rank. */
static void resolve_needs(run_result *run, finding_result *f, uint32_t rank)
{
    const process_result *process = finding_process(run, f);
    index_list needs = {0};
    map seen = {0};
    EACH (own, f->needs) {
        uint32_t other = process->in_run.items[*own];
        if (other != rank && !map_get(&seen, other))
            PUSH(needs, other);
        map_put(&seen, other, true);
    }
    map_free(&seen);
    KEEP_LIST(&run->memory, f->needs, needs);
}

/* A fix must be made where it is worth showing or, if that is nowhere, wherever it was found. */
static void list_ranks(run_result *run, finding_result *findings, size_t count)
{
    if (!count)
        return;
    VECTOR(int64_t) *ranks = allocate_zeroed(count, sizeof *ranks);
    EACH (process, run->processes) {
        for (size_t own = 0; process->rank != NO_NUMBER && own < process->findings.count; own++) {
            const finding_result *f = &process->findings.items[own];
            uint32_t index = process->in_run.items[own];
            EACH (rank, f->ranks)
                PUSH(ranks[index], *rank);
            if (!f->ranks.count && (f->shown || !findings[index].shown))
                PUSH(ranks[index], process->rank);
        }
    }
    for (size_t index = 0; index < count; index++) {
        size_t kept = 0;
        SORT(ranks[index], by_nanos);
        EACH (rank, ranks[index])
            if (!kept || *rank != ranks[index].items[kept - 1])
                ranks[index].items[kept++] = *rank;
        ranks[index].count = kept;
        KEEP_LIST(&run->memory, findings[index].ranks, ranks[index]);
    }
    free(ranks);
}

static void rank_findings(run_result *run, process_result *processes, const merger *m)
{
    finding_results met = {m->findings.items, m->findings.count};
    index_list order = ranking_select(met, true, ranking_for_report);
    uint32_t *ranks = NEW_ARRAY(uint32_t, met.count);
    for (uint32_t rank = 0; rank < met.count; rank++)
        ranks[order.items[rank]] = rank;
    for (size_t i = 0; i < run->processes.count; i++) {
        EACH (index, m->met_as[i])
            *index = ranks[*index];
        KEEP_LIST(&run->memory, processes[i].in_run, m->met_as[i]);
    }
    VECTOR(finding_result) ranked = {0};
    for (uint32_t rank = 0; rank < met.count; rank++) {
        PUSH(ranked, met.items[order.items[rank]]);
        resolve_needs(run, &LAST(ranked), rank);
    }
    list_ranks(run, ranked.items, ranked.count);
    shortlist_mark(ranked.items, ranked.count);
    KEEP_LIST(&run->memory, run->findings, ranked);
    free(ranks);
    free(order.items);
}

run_result merge_processes(process_result *processes, size_t count)
{
    run_result run = {.processes = {processes, count}, .total_gain = NO_TIME};
    arena_keep(&run.memory, processes);
    shared_gpu_note(processes, count);
    jobs_judge(&run, processes, count);
    merger m = {.memory = &run.memory, .met_as = NEW_ARRAY(index_list, count)};
    for (size_t i = 0; i < count; i++) {
        run.total_gain = MAX(run.total_gain, processes[i].total_gain);
        add_process(&m, &processes[i], &m.met_as[i]);
    }
    rank_findings(&run, processes, &m);
    run.goes_by_steps = shortlist_goes_by_steps(&run);
    free(m.findings.items);
    free(m.met_as);
    map_free(&m.by_cause);
    map_free(&m.by_offenders);
    map_free(&m.ids);
    return run;
}
