#include "result/job/replay.h"

typedef struct {
    uint32_t member, stop;
} stop_name;

typedef struct {
    nanos start, end; /* NO_TIME until they are known */
    uint32_t link;    /* that decided its start, from 1 */
    stop_name last;   /* whose start decided its end */
} replayed_stop;

typedef struct {
    uint32_t from, to, link;
    nanos length;
} planned_link;

typedef struct {
    replayed_stop *stops;
    VECTOR(planned_link) links;
    size_t next_link;
    uint32_t next_stop; /* the first whose start is not known */
} runner;

typedef struct {
    size_t arrived;
    stop_name last;
} gathering;

typedef struct {
    const job *j;
    job_plan plan;
    runner *runners;
    gathering *gatherings; /* by meeting */
} simulation;

static replayed_stop *replayed(const simulation *s, stop_name name)
{
    return &s->runners[name.member].stops[name.stop];
}

static int by_target(const void *left, const void *right)
{
    const planned_link *a = left, *b = right;
    return a->to != b->to ? COMPARE(a->to, b->to) : COMPARE(a->link, b->link);
}

static bool is_of_plan(const course_link *link, uint32_t fix, bool with_all_fixes)
{
    return link->fix == fix && link->with_all_fixes == with_all_fixes;
}

static void plan_links(runner *r, const simulation *s, uint32_t index)
{
    const member *who = &s->j->members.items[index];
    const course *own = who->course;
    uint32_t fix = s->plan.fixes ? s->plan.fixes[index] : 0;
    bool has_plan = false;
    EACH (link, own->links)
        has_plan |= is_of_plan(link, fix, s->plan.with_all_fixes);
    size_t effort = 0;
    for (uint32_t at = 0; at < own->links.count; at++) {
        const course_link *link = &own->links.items[at];
        double saved = 0;
        for (; effort < own->efforts.count && own->efforts.items[effort].link <= at; effort++) {
            const course_effort *part = &own->efforts.items[effort];
            if (s->j->causes.items[who->cause_of[part->activity]].is_evened)
                saved += (double)part->time * who->excess[effort];
        }
        bool is_edited = has_plan && is_in_common_step(who, link);
        if (link->from < link->to &&
            is_of_plan(link, is_edited ? fix : 0, is_edited && s->plan.with_all_fixes))
            PUSH(r->links, (planned_link){link->from, link->to, at, link->length - (nanos)saved});
    }
    SORT(r->links, by_target);
}

static nanos transfer_of(const simulation *s, stop_name name)
{
    const member *who = &s->j->members.items[name.member];
    const course_stop *stop = &who->course->stops.items[name.stop - 1];
    bool is_free = s->plan.without_transfer && is_common_step(who, stop->step);
    return is_free ? 0 : stop->end - stop->start - who->stops[name.stop].waited;
}

static nanos delivery_time(const simulation *s, const meeting *met, stop_name receiver)
{
    if (!met->sender || met->sender->member == receiver.member || s->plan.without_transfer)
        return NO_TIME;
    nanos sent = replayed(s, (stop_name){met->sender->member, met->sender->entry->stop})->start;
    return sent == NO_TIME ? NO_TIME : sent + met->latency;
}

/* False while a rank that it waits for has not arrived, unless it must end now. */
static bool find_end(simulation *s, stop_name name, bool is_forced)
{
    replayed_stop *stop = replayed(s, name);
    if (stop->end != NO_TIME)
        return true;
    const member *who = &s->j->members.items[name.member];
    stop->last = name;
    nanos delivered = NO_TIME;
    for (uint32_t entry = who->stops[name.stop].first_entry; entry;
         entry = who->entries[entry].next) {
        uint32_t at = who->entries[entry].meeting - 1;
        const gathering *met = &s->gatherings[at];
        if (!who->entries[entry].waits)
            continue;
        if (met->arrived < s->j->meetings.items[at].present.count && !is_forced)
            return false;
        if (met->arrived && replayed(s, met->last)->start > replayed(s, stop->last)->start)
            stop->last = met->last;
        delivered = MAX(delivered, delivery_time(s, &s->j->meetings.items[at], name));
    }
    stop->end = MAX(delivered, replayed(s, stop->last)->start + transfer_of(s, name));
    return true;
}

static void arrive(simulation *s, stop_name name, uint32_t meeting_index)
{
    gathering *met = &s->gatherings[meeting_index];
    if (!met->arrived++ || replayed(s, name)->start > replayed(s, met->last)->start)
        met->last = name;
}

/* Returns whether it got any further. */
static bool advance(simulation *s, uint32_t index, bool is_forced)
{
    const member *who = &s->j->members.items[index];
    const course *own = who->course;
    runner *r = &s->runners[index];
    uint32_t before = r->next_stop;
    for (; own->steps.count && r->next_stop <= own->stops.count + 1; r->next_stop++) {
        replayed_stop *stop = &r->stops[r->next_stop];
        for (; r->next_link < r->links.count && r->links.items[r->next_link].to == r->next_stop;
             r->next_link++) {
            const planned_link *link = &r->links.items[r->next_link];
            if (!find_end(s, (stop_name){index, link->from}, is_forced && r->next_stop == before))
                return r->next_stop > before;
            if (r->stops[link->from].end + link->length > stop->start) {
                stop->start = r->stops[link->from].end + link->length;
                stop->link = (uint32_t)r->next_link + 1;
            }
        }
        stop->start = stop->link ? stop->start : r->stops[0].end;
        for (uint32_t entry = who->stops[r->next_stop].first_entry; entry;
             entry = who->entries[entry].next)
            arrive(s, (stop_name){index, r->next_stop}, who->entries[entry].meeting - 1);
    }
    return r->next_stop > before;
}

static void run_all(simulation *s)
{
    for (bool moved = true; moved;) {
        moved = false;
        for (uint32_t index = 0; index < s->j->members.count; index++)
            moved |= advance(s, index, false);
        /* Or a pipeline's way back would take a pass for each stage. */
        for (uint32_t index = (uint32_t)s->j->members.count; index-- > 0;)
            moved |= advance(s, index, false);
        /* Ranks can enter collectives of different streams in different orders. */
        for (uint32_t index = 0; !moved && index < s->j->members.count; index++)
            moved = advance(s, index, true);
    }
}

static void follow_path(const simulation *s, stop_name at, job_path *path)
{
    /* Each stop's start was known before that of the one that it leads to, so this ends. */
    while (replayed(s, at)->link) {
        const member *who = &s->j->members.items[at.member];
        const planned_link *link = &s->runners[at.member].links.items[replayed(s, at)->link - 1];
        stop_name from = {at.member, link->from};
        if (!link->from)
            return;
        if (is_in_common_step(who, &who->course->links.items[link->link])) {
            path->in_member[at.member] += link->length;
            path->transfer += transfer_of(s, from);
        }
        at = replayed(s, from)->last;
    }
}

nanos job_replay(const job *j, job_plan plan, job_path *path)
{
    simulation s = {j, plan, NEW_ARRAY(runner, j->members.count),
                    NEW_ARRAY(gathering, j->meetings.count)};
    for (uint32_t index = 0; index < j->members.count; index++) {
        const member *who = &j->members.items[index];
        runner *r = &s.runners[index];
        *r = (runner){NEW_ARRAY(replayed_stop, who->course->stops.count + 2), .next_stop = 1};
        for (size_t stop = 1; stop < who->course->stops.count + 2; stop++)
            r->stops[stop] = (replayed_stop){.start = NO_TIME, .end = NO_TIME};
        r->stops[0].end = who->course->steps.count ? who->course->steps.items[0] + who->offset : 0;
        plan_links(r, &s, index);
    }
    run_all(&s);
    nanos finish = NO_TIME;
    stop_name last = {0};
    for (uint32_t index = 0; index < j->members.count; index++) {
        stop_name end = {index, (uint32_t)j->members.items[index].course->stops.count + 1};
        if (j->members.items[index].is_tied && replayed(&s, end)->start > finish) {
            finish = replayed(&s, end)->start;
            last = end;
        }
    }
    if (path && finish != NO_TIME)
        follow_path(&s, last, path);
    for (size_t index = 0; index < j->members.count; index++) {
        free(s.runners[index].stops);
        free(s.runners[index].links.items);
    }
    free(s.runners);
    free(s.gatherings);
    return finish;
}

nanos job_gain(const job *j, job_plan plan, nanos unedited)
{
    return MAX(0, unedited - job_replay(j, plan, NULL)) / (nanos)j->steps;
}
