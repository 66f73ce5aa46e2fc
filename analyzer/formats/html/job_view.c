/* Writes the bars of one view of a job. Their times count from the view's origin. */
#include "formats/html/job.h"

#include "common/search.h"
#include "common/text.h"
#include "formats/html/scene.h"
#include "result/ranks.h"

enum {
    /* A view shows this share of its step on either side too. */
    MARGIN_PERCENT = 15,
    /* Bars that together take less than one part in this many of a view are drawn as one. */
    PARTS_OF_A_VIEW = 250,
    /* Only collectives that overlap on many streams can come to more. */
    MOST_BARS_IN_A_TRACK = 2 * PARTS_OF_A_VIEW,
    /* The view of a parting begins this many collectives before it, if it knows of no step. */
    EARLIER_COLLECTIVES = 4
};

#define SHORTEST_LEAD MILLISECONDS(1)

/* The numbers of a bar. A collective has the last two, and another bar has -1 there. */
typedef struct {
    time_span time;
    int64_t activity;
    nanos part; /* of a collective that was waiting, or -1 if unknown; of another bar, busy */
    int64_t count, last_rank, bytes;
} job_bar;

typedef VECTOR(job_bar) bar_list;

typedef struct {
    job_scene *s;
    const rank_result *rank;
    const course *own;
    time_span sight; /* in the rank's own time, as is the origin */
    nanos origin;
} row_view;

static int64_t number_of(job_scene *s, const course_activity *activity)
{
    phrase place = place_of_site(&activity->site);
    uint64_t key = hash_text(hash_text(activity->kind + 1, activity->name), place.text);
    if (!map_get(&s->activity_numbers, key)) {
        phrase name = phrase_of("%.*s", LONGEST_PAGE_NAME, activity->name);
        json_array_append_new(s->activities,
                              json_pack("[o, o, b]", json_of_text(name.text),
                                        json_of_text(place.text), activity->kind == ACTIVITY_CALL));
        map_put(&s->activity_numbers, key, json_array_size(s->activities));
    }
    return (int64_t)map_get(&s->activity_numbers, key) - 1;
}

static void add_bar(bar_list *bars, const row_view *v, job_bar bar)
{
    if (bar.time.end < v->sight.start || bar.time.start > v->sight.end)
        return;
    bar.activity = number_of(v->s, &v->own->activities.items[bar.activity]);
    PUSH(*bars, bar);
}

/* It frees the list. */
static json_t *json_of_bars(const row_view *v, bar_list bars)
{
    nanos grain = (v->sight.end - v->sight.start) / PARTS_OF_A_VIEW;
    SORT(bars, by_span_start);
    json_t *numbers = json_array();
    for (size_t i = 0, written = 0; i < bars.count && written < MOST_BARS_IN_A_TRACK; written++) {
        job_bar bar = bars.items[i++];
        for (; i < bars.count && MAX(bar.time.end, bars.items[i].time.end) - bar.time.start < grain;
             i++) {
            bar.time.end = MAX(bar.time.end, bars.items[i].time.end);
            bar.part = MIN(bar.part, bars.items[i].part) < 0 ? -1 : bar.part + bars.items[i].part;
            bar.last_rank = bar.bytes = -1;
            bar.count++;
        }
        nanos length = bar.time.end - bar.time.start;
        APPEND(numbers, bar.time.start - v->origin, length, bar.activity, MIN(bar.part, length),
               bar.count, bar.last_rank, bar.bytes);
    }
    free(bars.items);
    return numbers;
}

static json_t *json_of_spans(const row_view *v, const course_span *spans, size_t count)
{
    bar_list bars = {0};
    for (size_t i = FIRST_NOT(at, 0, count, spans[at].end < v->sight.start);
         i < count && spans[i].start <= v->sight.end; i++)
        add_bar(
            &bars, v,
            (job_bar){{spans[i].start, spans[i].end}, spans[i].activity, spans[i].busy, 1, -1, -1});
    return json_of_bars(v, bars);
}

static json_t *json_of_waits(const row_view *v)
{
    bar_list bars = {0};
    EACH (wait, v->own->waits)
        add_bar(&bars, v,
                (job_bar){
                    {wait->start, wait->end}, wait->activity, wait->end - wait->start, 1, -1, -1});
    return json_of_bars(v, bars);
}

/* One without a kernel's times begins when the host asked for it. */
static json_t *json_of_collectives(const row_view *v, const course_entry *left_out)
{
    bar_list bars = {0};
    uint32_t last_stop = 0;
    EACH (entry, v->own->entries) {
        job_bar bar = {{entry->entered, MAX(entry->entered, entry->left)},
                       entry->activity,
                       -1,
                       1,
                       -1,
                       MAX(-1, entry->bytes)};
        if (entry->stop) {
            const course_stop *stop = &v->own->stops.items[entry->stop - 1];
            const stop_state *state = &v->rank->stops[entry->stop];
            bar.time = (time_span){stop->start, stop->end};
            bar.part = state->first_entry ? state->waited : -1;
            bar.last_rank = state->waited ? v->s->job->ranks.items[state->last].rank : -1;
        }
        /* The collectives of a group share one kernel. */
        if (entry != left_out && (!entry->stop || entry->stop != last_stop))
            add_bar(&bars, v, bar);
        last_stop = entry->stop;
    }
    return json_of_bars(v, bars);
}

static json_t *json_of_parted(const row_view *v)
{
    static const char *const names[] = {[PARTED_UNKNOWN] = "unknown",
                                        [PARTED_INSIDE] = "inside",
                                        [PARTED_ELSEWHERE] = "elsewhere",
                                        [PARTED_ABSENT] = "absent"};
    const course_entry *entry = v->rank->parted_in;
    nanos until = entry && entry->left != NO_TIME ? entry->left : v->own->recorded_until;
    json_t *object = json_object();
    json_put_text(object, "where", names[v->rank->parted]);
    json_put_flag(object, "has_exited", v->own->has_exited);
    json_put_number(object, "start", entry ? entry->entered - v->origin : 0);
    json_put_number(object, "end", until == NO_TIME ? NO_TIME : until - v->origin);
    json_put_number(object, "activity",
                    entry ? number_of(v->s, &v->own->activities.items[entry->activity]) : -1);
    json_put_number(object, "bytes", entry ? MAX(-1, entry->bytes) : -1);
    return object;
}

static json_t *json_of_row(job_scene *s, const job_row *row, time_span sight, nanos origin,
                           bool is_parting)
{
    const rank_result *rank = row->rank;
    row_view v = {s,
                  rank,
                  course_of_rank(s, rank),
                  {sight.start - rank->offset, sight.end - rank->offset},
                  origin - rank->offset};
    json_t *object = json_object();
    json_put_number(object, "rank", rank->rank);
    json_put_number(object, "process", (int64_t)rank->process);
    json_put_text(object, "ranks", ranks_phrase(row->ranks.items, row->ranks.count).text);
    json_put_number(object, "count", (int64_t)row->ranks.count);
    json_put_flag(object, "is_mixed", row->is_mixed);
    json_put_number(object, "excess", row->excess);
    json_put_number(object, "cause", row->excess ? number_of(s, row->cause) : -1);
    json_put(object, "host", json_of_spans(&v, v.own->on_host.items, v.own->on_host.count));
    json_put(object, "waits", json_of_waits(&v));
    json_put(object, "gpu", json_of_spans(&v, v.own->on_gpu.items, v.own->on_gpu.count));
    json_put(object, "collectives", json_of_collectives(&v, is_parting ? rank->parted_in : NULL));
    json_put(object, "parted", is_parting ? json_of_parted(&v) : json_null());
    return object;
}

static json_t *json_of_view(job_scene *s, job_rows rows, time_span sight, nanos origin,
                            bool is_parting)
{
    json_t *object = json_object();
    json_put_number(object, "from", sight.start - origin);
    json_put_number(object, "to", sight.end - origin);
    json_t *listed = json_put_array(object, "rows");
    EACH (row, rows)
        json_array_append_new(listed, json_of_row(s, row, sight, origin, is_parting));
    job_rows_free(&rows);
    return object;
}

json_t *job_view_of_step(job_scene *s, size_t index)
{
    time_span step = s->steps.items[index];
    nanos margin = (step.end - step.start) / 100 * MARGIN_PERCENT;
    json_t *view =
        json_of_view(s, job_rows_for_step(s, step),
                     (time_span){step.start - margin, step.end + margin}, step.start, false);
    json_put_number(view, "number", s->first_number + (int64_t)index);
    json_put_number(view, "start", step.start - s->steps.items[0].start);
    json_put_number(view, "end", step.end - s->steps.items[0].start);
    return view;
}

/* A hang lasts far longer than what led to it, so the view ends soon after the last rank entered.
 */
json_t *job_view_of_parting(job_scene *s)
{
    time_span entered = {INT64_MAX, INT64_MIN};
    nanos lead = SHORTEST_LEAD;
    EACH (rank, s->job->ranks) {
        const course_entry *entry = rank->parted_in;
        if (!entry)
            continue;
        entered.start = MIN(entered.start, entry->entered + rank->offset);
        entered.end = MAX(entered.end, entry->entered + rank->offset);
        const course_entry *earlier =
            entry - MIN(EARLIER_COLLECTIVES, entry - course_of_rank(s, rank)->entries.items);
        lead = MAX(lead, s->job->steps > 1 ? 2 * s->job->step : entry->entered - earlier->entered);
    }
    if (entered.start > entered.end)
        return json_null();
    time_span sight = {entered.start - lead, entered.end + MAX(lead, entered.end - entered.start)};
    return json_of_view(s, job_rows_for_parting(s), sight, entered.start, true);
}
