/* A process's findings. Outside the rules and the prediction, only this file reads a `finding`. */
#include "result/describe.h"

#include "common/map.h"

#include "result/text.h"
#include "rules/phrases.h"

/* A picture may take a replay, and readers act on the first few findings. */
enum { MOST_PICTURES = 3 };

/* Ids are stored in users' files, so they must keep this many bits of the hash of a place. */
enum { PLACE_BITS = 16 };

/* Taken from what the grouping is by, and never from which call happened to cost most. */
static uint64_t identity_of(const model *m, const finding *f)
{
    const site_table *table = &m->sites;
    uint32_t index = f->calls.items[0];
    if (f->rule->grouping == BY_SITE) {
        uint64_t of_line = table->sites.items[table->of_call[index]].identity;
        return f->variant ? hash_mix(of_line, f->variant) : of_line;
    }
    const stream *streams = m->t->streams.items;
    const stream *own = &streams[m->t->calls.items[index].stream];
    uint64_t nth = 0;
    for (const stream *other = streams + 1; other < own; other++)
        nth += other->kind == own->kind &&
               table->of_call[other->created_by] == table->of_call[own->created_by];
    return hash_mix(
        hash_mix(table->sites.items[table->of_call[own->created_by]].identity, own->kind), nth);
}

static char *id_of(const model *m, const finding *f)
{
    if (f->rule->grouping == BY_PROCESS)
        return copy_string(f->rule->name);
    return finding_id(f->rule->name, identity_of(m, f));
}

static bool deserves_picture(const analysis *a, const finding *f)
{
    if (f->verdict.severity != SEVERITY_WARNING || best_gain(&f->payoff) == NO_TIME ||
        f->payoff.folded)
        return false;
    size_t better = 0;
    EACH (other, a->findings) {
        better += other->verdict.severity != SEVERITY_NOTE && !other->payoff.folded &&
                  (other->payoff.gain > f->payoff.gain ||
                   (other->payoff.gain == f->payoff.gain && other < f));
        if (better == MOST_PICTURES)
            return false;
    }
    return true;
}

static void add_picture(finding_result *described, arena *memory, const analysis *a,
                        const finding *f)
{
    excerpt fixed = excerpt_of_fix(a, f);
    described->picture = picture_draw(memory, a->m, &fixed);
    free(fixed.ops.items);
}

static void add_sites(finding_result *described, arena *memory, const model *m, const finding *f)
{
    VECTOR(site_result) sites = {0};
    PUSH(sites, site_describe(memory, m, ROLE_CAUSE, f->example));
    EACH (other, f->words.related)
        PUSH(sites, other->sample_stack ? site_describe_sample(memory, m, other->role, other->call,
                                                               other->sample_stack)
                                        : site_describe(memory, m, other->role, other->call));
    site_result library = site_describe_library(memory, m, f->example);
    if (library.call)
        PUSH(sites, library);
    KEEP_LIST(memory, described->sites, sites);
}

/* The first format's writer looked at no small pauses or short runs of launches, and did not tell
 * the library calls under one line apart. */
static int baseline_format_for(const finding *f)
{
    bool is_finer = f->rule->depends_on_timing == TIMING_ALWAYS &&
                    (f->verdict.severity == SEVERITY_NOTE || f->variant);
    return MAX(f->baseline_format, is_finer ? 2 : 1);
}

static finding_result describe_finding(arena *memory, const analysis *a, const finding *f)
{
    const model *m = a->m;
    finding_result described = {.id = result_keep_text(memory, id_of(m, f)),
                                .rule = f->rule->name,
                                .grouping = f->rule->grouping,
                                .severity = f->verdict.severity,
                                .confidence = f->confidence,
                                .shown = f->verdict.shown,
                                .action = result_copy_text(memory, f->words.action),
                                .explains = f->rule->purpose == RULE_FINDS_FAULT ||
                                            f->remedy == REMEDY_NONE || f->excuse,
                                .message = result_copy_text(memory, f->words.message),
                                .fix = result_copy_text(memory, f->words.fix),
                                .count = counted_calls(m->t, &f->calls),
                                .bytes = f->bytes,
                                .gain = f->payoff.gain,
                                .joint_gain = f->payoff.joint_gain,
                                .added_gain = added_gain(&f->payoff),
                                .held = f->held,
                                .variant = f->variant,
                                .gain_per_step = NO_TIME,
                                .one_off = f->one_off,
                                .baseline_format = baseline_format_for(f),
                                .span = model_span(m),
                                .upper_bound = f->payoff.upper_bound,
                                .other_fixes = (int64_t)f->payoff.other_fixes,
                                .can_replay_fix = best_gain(&f->payoff) != NO_TIME &&
                                                  f->remedy == REMEDY_REPLAYED && !f->payoff.folded,
                                .index = (size_t)(f - a->findings.items)};
    add_sites(&described, memory, m, f);
    VECTOR(site_result) blockers = {0};
    EACH (index, f->blocked_by)
        PUSH(blockers, site_describe(memory, m, ROLE_BLOCKER, *index));
    KEEP_LIST(memory, described.blocked_by, blockers);
    index_list needs = {0};
    EACH (other, f->payoff.needs)
        PUSH(needs, *other);
    KEEP_LIST(memory, described.needs, needs);
    if (described.grouping == BY_SITE) {
        uint32_t first = f->calls.items[0];
        described.grouped_at = site_describe(memory, m, ROLE_CAUSE, first);
        described.place_hash =
            (uint16_t)(hash_text(0, place_phrase(m, first).text) >> (64 - PLACE_BITS));
    }
    if (described.grouping == BY_STREAM)
        described.stream = result_copy_text(
            memory, stream_phrase(m->t, m->t->calls.items[f->example].stream).text);
    return described;
}

void findings_describe(process_result *process, const analysis *a, size_t index, bool with_pictures)
{
    VECTOR(finding_result) findings = {0};
    EACH (f, a->findings) {
        finding_result described = describe_finding(&process->memory, a, f);
        described.process = index;
        if (with_pictures && deserves_picture(a, f))
            add_picture(&described, &process->memory, a, f);
        PUSH(findings, described);
    }
    KEEP_LIST(&process->memory, process->findings, findings);
}

const index_list *live_process_calls(const live_process *live, const finding_result *f)
{
    return &live->a->findings.items[f->index].calls;
}

uint32_t live_process_stack(const live_process *live, const finding_result *f, const site_result *s)
{
    EACH (other, live->a->findings.items[f->index].words.related)
        if (other->sample_stack && other->role == s->role && other->call == s->call)
            return other->sample_stack;
    return live->m->t->calls.items[s->call].stack;
}

void live_process_replay_fix(const live_process *live, const finding_result *f, replay *fixed)
{
    edit_set *plan = plan_of_fix(live->a, &live->a->findings.items[f->index]);
    replay_for_drawing(fixed, live->m, plan);
    free(plan);
}
