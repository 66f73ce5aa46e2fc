#include "trace/long/skim.h"

#include "base/progress.h"
#include "common/search.h"
#include "common/vocabulary.h"
#include "trace/file.h"
#include "trace/limits.h"
#include "trace/long/cuts.h"
#include "trace/long/patterns.h"
#include "trace/long/zones.h"

/* The operations are in no order, so a sample of them says how many each call has. This many in a
 * stretch give its size within a few percent. */
enum { SAMPLES_IN_A_STRETCH = 256 };

typedef struct {
    skim *s;
    cutter cuts;
    pattern_finder *patterns;
    map lasting;                /* the keys of those calls */
    map series;                 /* a place in last_collectives, from 1 */
    VECTOR(int64_t) op_samples; /* their calls, sorted */
    double ops_per_sample;
    size_t samples_passed;
    nanos previous_start, busy_until;
    nanos time_left; /* of TOTAL_TIME_LIMIT */
    size_t latest;   /* the stretch of the last operation */
} skimmer;

static int64_t count_up_to(sqlite3 *database, const char *table, uint64_t most)
{
    return number_from_sql(database, "SELECT count(*) FROM (SELECT 1 FROM %s LIMIT %lld)", table,
                           (long long)most + 1);
}

bool is_long_trace(sqlite3 *database, uint64_t most_rows)
{
    /* Ids count up from 1, so the highest ones clear most traces without a scan. */
    double last_call = (double)number_from_sql(database, "SELECT max(id) FROM call_log");
    double last_op = (double)number_from_sql(database, "SELECT max(id) FROM operation_log");
    if (last_call + last_op <= (double)most_rows)
        return false;
    int64_t calls = count_up_to(database, "call_log", most_rows);
    return calls && calls + count_up_to(database, "operation_log", most_rows) > (int64_t)most_rows;
}

static bool read_span(sqlite3_value **row, nanos *start, nanos *end)
{
    *start = sqlite3_value_int64(row[0]);
    nanos duration = sqlite3_value_int64(row[1]);
    bool possible = duration >= 0 && !is_past_time_limit(*start, duration);
    *end = possible ? *start + duration : 0;
    return possible;
}

static bool take_api(void *context, sqlite3_value **row)
{
    const char *kind = (const char *)sqlite3_value_text(row[1]);
    map_put(&((skim *)context)->api_kinds, (uint64_t)sqlite3_value_int64(row[0]),
            (uint64_t)code_of_name(call_kind_names, CALL_KIND_COUNT, kind) + 1);
    return true;
}

static bool add_open_span(skimmed_spans *spans, sqlite3_value **row)
{
    time_span span;
    bool possible = read_span(row, &span.start, &span.end);
    span.end = is_null_value(row[1]) ? TIME_LIMIT : span.end;
    PUSH(*spans, span);
    return possible;
}

static bool take_range(void *context, sqlite3_value **row)
{
    skim *s = context;
    const char *name = (const char *)sqlite3_value_text(row[0]);
    return !is_range_named(s->scope.range, name ? name : "") || add_open_span(&s->ranges, row + 1);
}

static bool take_window(void *context, sqlite3_value **row)
{
    return add_open_span(&((skim *)context)->windows, row);
}

static bool is_judged_time(const skim *s, nanos time)
{
    return is_in_requested_time(&s->scope, time) &&
           (!s->windows.count || is_in_ranges(s->windows.items, s->windows.count, time)) &&
           (!s->scope.range || is_in_ranges(s->ranges.items, s->ranges.count, time));
}

bool skim_read_call(const skim *s, sqlite3_value **row, skimmed_call *c)
{
    enum {
        ID,
        THREAD,
        API,
        START,
        DURATION,
        RESULT,
        FLAGS,
        STREAM,
        STACK,
        KERNEL,
        SET,
        EVENT,
        VALUE
    };
    uint64_t called = (uint64_t)sqlite3_value_int64(row[API]);
    uint64_t kind = map_get(&s->api_kinds, called);
    uint32_t result = (uint32_t)sqlite3_value_int64(row[RESULT]);
    *c = (skimmed_call){.id = sqlite3_value_int64(row[ID]),
                        .thread = sqlite3_value_int64(row[THREAD]),
                        .stream = sqlite3_value_int64(row[STREAM]),
                        .access_set = sqlite3_value_int64(row[SET]),
                        .event = sqlite3_value_int64(row[EVENT]),
                        .kind = (call_kind)(kind ? kind - 1 : CALL_OTHER),
                        .flags = (uint16_t)sqlite3_value_int64(row[FLAGS])};
    c->second_event = c->flags & CALL_SECOND_EVENT ? sqlite3_value_int64(row[VALUE]) : 0;
    c->took_effect = !result && !(c->flags & CALL_CAPTURED);
    bool possible = read_span(row + START, &c->start, &c->end);
    c->is_judged = is_judged_time(s, c->start);
    uint64_t ending = (uint64_t)result << 32 | (uint64_t)c->flags << 2 |
                      (uint64_t)is_null_value(row[DURATION]) << 1 | c->is_judged;
    c->key = hash_mix(hash_mix(called, (uint64_t)sqlite3_value_int64(row[STACK])),
                      hash_mix(ending, (uint64_t)sqlite3_value_int64(row[KERNEL])));
    /* A captured record or wait that its graph makes for real. */
    c->is_external =
        c->flags & CALL_CAPTURED && c->event && sqlite3_value_int64(row[VALUE]) & EVENT_EXTERNAL;
    return possible && kind;
}

bool skim_saw_record(const skim *s, int64_t event)
{
    uint64_t byte = (uint64_t)event / 8;
    return event > LONG_ROW_LIMIT ||
           (byte < s->recorded_events.count && s->recorded_events.items[byte] >> event % 8 & 1);
}

static void note_record(skim *s, int64_t event)
{
    if (event <= 0 || event > LONG_ROW_LIMIT)
        return;
    while (s->recorded_events.count <= (uint64_t)event / 8)
        PUSH(s->recorded_events, 0);
    s->recorded_events.items[event / 8] |= (uint8_t)(1 << event % 8);
}

/* These change what later calls order, or cast doubt on it, however much later those come. */
static void note_if_lasting(skimmer *k, const skimmed_call *c)
{
    bool builds_graph = c->kind == CALL_GRAPH_NODE || c->kind == CALL_GRAPH_UPDATE;
    bool is_captured_signal =
        c->flags & CALL_CAPTURED &&
        (c->is_external || c->kind == CALL_HOST_FUNCTION || c->kind == CALL_STREAM_WAIT_VALUE ||
         c->kind == CALL_STREAM_WRITE_VALUE);
    if (!builds_graph && !is_captured_signal && c->kind != CALL_SYNC_MEMOPS &&
        c->kind != CALL_UNKNOWN)
        return;
    uint64_t key =
        hash_mix(c->key, (uint64_t)(c->kind == CALL_SYNC_MEMOPS ? c->access_set : c->event));
    if (!map_get(&k->lasting, key))
        PUSH(k->s->lasting_calls, c->id);
    map_put(&k->lasting, key, true);
}

static uint32_t count_sort(skim *s, const skimmed_call *c)
{
    uint64_t sort = map_get(&s->sort_of_key, c->key);
    if (!sort) {
        sort = s->sorts.count;
        map_put(&s->sort_of_key, c->key, sort);
        PUSH(s->sorts, (call_sort){.first_id = c->id,
                                   .works = c->took_effect && kind_has(c->kind, KIND_WORKS),
                                   .launches = c->took_effect && c->kind == CALL_LAUNCH,
                                   .copies = c->took_effect && kind_has(c->kind, KIND_COPIES),
                                   .is_judged = c->is_judged});
    }
    s->sorts.items[sort].count++;
    return (uint32_t)sort;
}

static bool spend(skimmer *k, nanos time)
{
    k->time_left -= time;
    return k->time_left >= 0;
}

static bool take_call(void *context, sqlite3_value **row)
{
    skimmer *k = context;
    skim *s = k->s;
    skimmed_call c;
    if (!skim_read_call(s, row, &c))
        return false;
    if (!s->calls++)
        k->previous_start = k->busy_until = c.start;
    while (k->samples_passed < k->op_samples.count &&
           k->op_samples.items[k->samples_passed] <= c.id)
        k->samples_passed++;
    uint32_t sort = count_sort(s, &c);
    cutter_add(&k->cuts,
               (pending_call){.id = c.id,
                              .rows_until = s->calls + (uint64_t)((double)k->samples_passed *
                                                                  k->ops_per_sample),
                              .start = c.start,
                              .duration = (float)(c.end - c.start),
                              .pause = (float)MAX(0, c.start - k->busy_until),
                              .sort = sort,
                              .is_novel = patterns_add_call(k->patterns, &c, sort),
                              .is_judged = c.is_judged});
    if (records_event(&c) || c.is_external || c.flags & CALL_RECORDS_EVENT) {
        note_record(s, c.event);
        note_record(s, c.second_event);
    }
    note_if_lasting(k, &c);
    nanos taken = llabs(c.start - k->previous_start) + c.end - c.start;
    k->previous_start = c.start;
    k->busy_until = MAX(k->busy_until, c.end);
    return spend(k, taken);
}

static int by_value(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static bool take_sample(void *context, sqlite3_value **row)
{
    PUSH(((skimmer *)context)->op_samples, sqlite3_value_int64(row[0]));
    return true;
}

static char *sample_operations(skimmer *k)
{
    sqlite3 *database = k->s->database;
    long long stride = (long long)MAX(1, k->cuts.least_rows / SAMPLES_IN_A_STRETCH);
    char *source = format_string(
        "operation_log WHERE id IN (WITH RECURSIVE sample(at) AS ("
        "SELECT min(id) FROM operation_log UNION ALL "
        "SELECT (SELECT min(id) FROM operation_log WHERE id >= at + %lld) FROM sample "
        "WHERE at IS NOT NULL) SELECT at FROM sample)",
        stride);
    char *problem = read_rows(database, "call", source, take_sample, k);
    free(source);
    SORT(k->op_samples, by_value);
    k->ops_per_sample = (double)number_from_sql(database, "SELECT count(*) FROM operation_log") /
                        (double)MAX(1, k->op_samples.count);
    /* Those without a call belong to no stretch. */
    size_t without = FIRST_NOT(at, 0, k->op_samples.count, k->op_samples.items[at] <= 0);
    DROP_FIRST(k->op_samples, without);
    return problem;
}

static stretch *stretch_at_time(const skim *s, nanos time)
{
    stretch *all = s->stretches.items;
    return &all[FIRST_NOT(at, 0, s->stretches.count - 1, all[at].last_call < time)];
}

static stretch *stretch_of_call(skimmer *k, int64_t id)
{
    stretch *all = k->s->stretches.items;
    if (id < all[k->latest].all.first || id > all[k->latest].all.last)
        k->latest = FIRST_NOT(at, 0, k->s->stretches.count - 1, all[at].all.last < id);
    return &all[k->latest];
}

#define OPERATION_COLUMNS "call, kind, start_ns, duration_ns, shape, graph_node"

static bool take_operation(void *context, sqlite3_value **row)
{
    skimmer *k = context;
    int64_t kind = sqlite3_value_int64(row[1]);
    if (kind < 0 || kind >= OP_KIND_COUNT)
        return true;
    k->s->kernels += kind == OP_KERNEL;
    k->s->copies += is_copy(kind) && kind != OP_HOST_COPY;
    if (is_null_value(row[2]) || is_null_value(row[3]))
        return true;
    nanos start, end;
    if (!read_span(row + 2, &start, &end))
        return false;
    int64_t id = sqlite3_value_int64(row[0]);
    stretch *in = id ? stretch_of_call(k, id) : stretch_at_time(k->s, start);
    uint64_t shape = (uint64_t)sqlite3_value_int64(row[4]) + (uint64_t)kind;
    in->profile[ON_GPU][shape % PROFILE_SUMS] += (float)(end - start);
    in->time.end = id ? MAX(in->time.end, start) : in->time.end;
    if (id && is_null_value(row[5]) && (kind == OP_KERNEL || is_copy(kind)))
        in->untimed[kind == OP_KERNEL ? OF_LAUNCHES : OF_COPIES]--;
    in->work_end = MAX(in->work_end, end);
    return spend(k, end - start);
}

#define HOST_ACCESS_COLUMNS "kind, stack, is_first, time_ns, copy_start_ns"

static bool take_host_access(void *context, sqlite3_value **row)
{
    skimmer *k = context;
    nanos time = sqlite3_value_int64(row[3]);
    uint64_t place = (uint64_t)sqlite3_value_int64(row[1]) << 2 |
                     (uint64_t)is_judged_time(k->s, time) << 1 | (sqlite3_value_int64(row[2]) != 0);
    /* The finding would be about its copy, if it has one. */
    if (patterns_add(k->patterns, hash_text(place, (const char *)sqlite3_value_text(row[0]))))
        stretch_at_time(k->s, is_null_value(row[4]) ? time : sqlite3_value_int64(row[4]))
            ->is_novel = true;
    return true;
}

#define COLLECTIVE_COLUMNS "id, communicator, peer, function"

static bool take_collective(void *context, sqlite3_value **row)
{
    skimmer *k = context;
    uint64_t key = hash_mix(0, (uint64_t)sqlite3_value_int64(row[1]));
    if (!is_null_value(row[2]))
        key = hash_text(hash_mix(key, (uint64_t)sqlite3_value_int64(row[2])),
                        (const char *)sqlite3_value_text(row[3]));
    if (!map_get(&k->series, key)) {
        PUSH(k->s->last_collectives, 0);
        map_put(&k->series, key, k->s->last_collectives.count);
    }
    k->s->last_collectives.items[map_get(&k->series, key) - 1] = sqlite3_value_int64(row[0]);
    return true;
}

static char *skim_calls(skimmer *k)
{
    skim *s = k->s;
    char *problem = read_rows(s->database, "id, kind", "apis", take_api, s);
    if (!problem && s->scope.range)
        problem = read_rows(s->database, "name, start_ns, duration_ns", "ranges", take_range, s);
    if (!problem)
        problem = read_rows(s->database, "start_ns, end_ns - start_ns", "windows", take_window, s);
    merge_ranges(s->ranges.items, s->ranges.count);
    merge_ranges(s->windows.items, s->windows.count);
    problem = problem ? problem : sample_operations(k);
    problem = problem ? problem : read_rows(s->database, SKIMMED_COLUMNS, "call_log", take_call, k);
    cutter_end(&k->cuts);
    return problem;
}

static char *skim_other_tables(skimmer *k)
{
    sqlite3 *database = k->s->database;
    char *problem = zones_begin(database);
    for (zoned_table table = 0; !problem && table < ZONED_COUNT; table++) {
        if (table == ZONED_OPERATIONS)
            problem = zones_map(database, table, OPERATION_COLUMNS, take_operation, k);
        else if (table == ZONED_HOST_ACCESSES)
            problem = zones_map(database, table, HOST_ACCESS_COLUMNS, take_host_access, k);
        else if (table == ZONED_COLLECTIVES)
            problem = zones_map(database, table, COLLECTIVE_COLUMNS, take_collective, k);
        else
            problem = zones_map(database, table, NULL, NULL, NULL);
    }
    return problem;
}

static void finish_stretches(skim *s)
{
    bool any_untimed[WORK_CLASSES] = {false};
    EACH (each, s->stretches) {
        if (each > s->stretches.items)
            each->time = (time_span){each[-1].time.end, MAX(each[-1].time.end, each->time.end)};
        /* A trace that lacks a single record must not pass for complete. */
        for (work_class work = 0; work < WORK_CLASSES; work++) {
            bool untimed = each->untimed[work] > 0;
            each->vocabulary += (uint64_t)untimed << work;
            each->is_novel |= untimed && !any_untimed[work];
            any_untimed[work] |= untimed;
        }
    }
}

char *skim_trace(skim *s, sqlite3 *database, uint64_t most_rows, const scope_request *scope)
{
    show_step("skimming the trace");
    *s = (skim){.database = database, .most_rows = most_rows, .scope = *scope};
    PUSH(s->sorts, (call_sort){0});
    skimmer k = {.s = s,
                 .cuts = cutter_begin(s),
                 .patterns = patterns_begin(s),
                 .time_left = TOTAL_TIME_LIMIT};
    char *problem = skim_calls(&k);
    problem = problem ? problem : skim_other_tables(&k);
    finish_stretches(s);
    patterns_end(k.patterns);
    map_free(&k.lasting);
    map_free(&k.series);
    free(k.op_samples.items);
    return problem;
}

void skim_free(skim *s)
{
    free(s->ranges.items);
    free(s->windows.items);
    free(s->stretches.items);
    free(s->sorts.items);
    free(s->lasting_calls.items);
    free(s->last_collectives.items);
    free(s->recorded_events.items);
    map_free(&s->api_kinds);
    map_free(&s->sort_of_key);
}
