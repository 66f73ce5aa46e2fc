/* Goes through the staged rows once, in order of time, and writes the calls. A driver call made
 * inside a runtime call is merged into it. A call without a stack gets one made of its "scopes":
 * the Python functions and operators that its thread was in. Streams and events that the profile
 * left out are guessed. */
#include "trace/import/calls.h"

#include "base/progress.h"
#include "common/vocabulary.h"
#include "trace/import/records.h"
#include "trace/limits.h"

enum {
    /* Host and GPU times come from two clocks, so work may seem to end a few microseconds after the
       call that waited for it. */
    CLOCK_SKEW_NS = 5000,
    /* Updating the progress line for every row would slow the import. */
    ROWS_PER_PROGRESS_STEP = 4096,
    /* A framework waits for an event within a few layers of recording it. */
    RECENT_RECORDS = 64,
    /* Work that starts later than this after it could have was waiting for something. */
    USUAL_DELAY_NS = 50000
};

typedef struct {
    int64_t end, frame, stack; /* the stack is made when a call needs it */
    timeline_row type;
} scope;

typedef struct {
    timeline_row type;
    interval time;
    int64_t thread, what, correlation, result, stack;
    int64_t stream, context, function, memory, event, work_start, work_end;
} row;

typedef struct {
    int64_t event, stream, work_end, call;
} event_record;

typedef struct {
    int64_t work_end; /* of all that was issued so far */
    /* A cudaStreamWaitEvent that is guessed to wait for `awaited`. The guess is kept only if the
     * stream's next work starts after that event. */
    int64_t waiting_call;
    event_record awaited;
} stream_state;

typedef struct {
    VECTOR(scope) scopes;
    row call; /* its latest */
    int64_t call_id;
    int64_t stream, context; /* of its latest work */
    event_record recorded;   /* its latest */
    bool capturing;
} thread_state;

typedef struct {
    draft *d;
    thread_state *threads;
    stream_state *streams;
    int64_t calls, latest_thread, spare_events;
    event_record records[RECENT_RECORDS]; /* the first after each stream's work, in a ring */
    size_t record_count;
    int64_t loose_wait; /* the latest cudaStreamWaitEvent whose stream is unknown */
} sweep;

static void leave_scopes(thread_state *thread, int64_t now)
{
    while (thread->scopes.count && LAST(thread->scopes).end <= now)
        thread->scopes.count--;
}

/* Only the outermost of nested operators is kept, since that is the one that the user called. */
static void enter_scope(thread_state *thread, const row *r)
{
    leave_scopes(thread, r->time.start);
    size_t depth = thread->scopes.count;
    bool inner = depth && r->type == ROW_OPERATOR && LAST(thread->scopes).type == ROW_OPERATOR;
    if (!inner && depth < SITE_DEPTH_LIMIT)
        PUSH(thread->scopes, (scope){.end = r->time.end, .frame = r->what, .type = r->type});
}

static int64_t stack_of_scopes(draft *d, thread_state *thread, int64_t now)
{
    leave_scopes(thread, now);
    int64_t stack = 0;
    EACH (each, thread->scopes) {
        each->stack = each->stack ? each->stack : stack_id(d, stack, each->frame);
        stack = each->stack;
    }
    return stack;
}

static int64_t hazards_of(const sweep *s, const row *r, call_kind kind)
{
    int64_t flags = 0;
    if (kind_has(kind, KIND_ENTERS_STREAM) && r->stream &&
        s->d->streams.items[r->stream - 1].kind == STREAM_LEGACY)
        flags |= HAZARD_LEGACY_STREAM;
    if (kind == CALL_COPY && r->memory & TOUCHES_HOST)
        flags |= HAZARD_BLOCKING_COPY;
    if (kind_has(kind, KIND_COPIES) && r->memory & TOUCHES_PAGEABLE)
        flags |= HAZARD_PAGEABLE;
    if (kind_has(kind, KIND_DRAINS))
        flags |= HAZARD_DRAINS_DEVICE;
    return flags;
}

/* A call is taken to be about the thread's latest stream or event, unless the times rule that out.
 * The legacy stream is never assumed for a record, since that would make up a barrier. */
static void guess_arguments(sweep *s, thread_state *thread, row *r, call_kind kind)
{
    int64_t returned = r->time.end + CLOCK_SKEW_NS;
    bool in_legacy =
        thread->stream && s->d->streams.items[thread->stream - 1].kind == STREAM_LEGACY;
    if (kind == CALL_STREAM_SYNC && !r->stream) {
        s->d->has_unresolved_waits = true;
        r->stream = s->streams[thread->stream].work_end <= returned ? thread->stream : 0;
    } else if (kind == CALL_EVENT_RECORD) {
        if (!r->stream && !(in_legacy && s->d->knows_stream_flags))
            r->stream = thread->stream;
        r->event = r->event ? r->event : ++s->spare_events;
        thread->recorded =
            (event_record){r->event, r->stream, s->streams[r->stream].work_end, s->calls + 1};
        const event_record *last = &s->records[(s->record_count - 1) % RECENT_RECORDS];
        if (last->stream != r->stream || last->work_end != thread->recorded.work_end)
            s->records[s->record_count++ % RECENT_RECORDS] = thread->recorded;
    } else if ((kind == CALL_EVENT_SYNC || kind == CALL_STREAM_WAIT_EVENT) && !r->event) {
        s->d->has_unresolved_waits = true;
        if (kind == CALL_EVENT_SYNC && thread->recorded.work_end <= returned)
            r->event = thread->recorded.event;
        if (kind == CALL_STREAM_WAIT_EVENT && !r->stream)
            s->loose_wait = s->calls + 1;
        if (kind == CALL_STREAM_WAIT_EVENT && r->stream && r->stream != thread->recorded.stream) {
            s->streams[r->stream].waiting_call = s->calls + 1;
            s->streams[r->stream].awaited = thread->recorded;
        }
    }
}

/* Work that was held up until another stream reached an event is taken to have waited for it. */
static void explain_delay(sweep *s, const row *r)
{
    int64_t ready = MAX(r->time.end, s->streams[r->stream].work_end);
    const event_record *awaited = NULL;
    if (!s->loose_wait || r->work_start - ready < USUAL_DELAY_NS)
        return;
    for (const event_record *each = s->records; each < s->records + RECENT_RECORDS; each++)
        if (each->stream && each->call < s->loose_wait && each->work_end <= r->work_start &&
            each->work_end - ready > r->work_start - each->work_end &&
            (!awaited || each->work_end > awaited->work_end))
            awaited = each;
    if (!awaited)
        return;
    WRITE(s->d, "UPDATE call_log SET stream = ?, event = ? WHERE id = ?", r->stream, awaited->event,
          s->loose_wait);
    s->loose_wait = 0;
}

static void note_work(sweep *s, thread_state *thread, row *r)
{
    if (r->stream && s->d->streams.items[r->stream - 1].context)
        r->context = s->d->streams.items[r->stream - 1].context;
    thread->context = r->context ? r->context : thread->context;
    if (r->work_end != UNKNOWN && r->stream) {
        stream_state *stream = &s->streams[r->stream];
        if (stream->waiting_call && stream->awaited.work_end <= r->work_start)
            WRITE(s->d, "UPDATE call_log SET event = ? WHERE id = ?",
                  id_or_null(stream->awaited.event), stream->waiting_call);
        stream->waiting_call = 0;
        explain_delay(s, r);
        stream->work_end = MAX(stream->work_end, r->work_end);
        thread->stream = r->stream;
    }
}

static void write_overhead(draft *d, overhead_kind kind, const row *r, int64_t call)
{
    WRITE_TEXTS(d,
                "INSERT INTO overheads (call, start_ns, duration_ns, kind) VALUES "
                "(coalesce((SELECT call FROM owners WHERE correlation = ?), ?), ?, ?, ?)",
                overhead_kind_names[kind], NULL, r->correlation, id_or_null(call),
                r->time.start - d->earliest, r->time.end - r->time.start);
}

static void fold_into_outer(sweep *s, thread_state *thread, row *r, call_kind kind)
{
    call_kind outer = s->d->apis.items[thread->call.what - 1];
    if (kind == CALL_MODULE_LOAD && outer != CALL_MODULE_LOAD)
        write_overhead(s->d, OVERHEAD_MODULE_LOAD, r, thread->call_id);
    if (!r->stack && r->work_end == UNKNOWN && kind != outer)
        return;
    note_work(s, thread, r);
    WRITE(s->d,
          "UPDATE call_log SET stream = coalesce(?, stream), context = coalesce(?, context), "
          "function = coalesce(function, ?), event = coalesce(?, event), "
          "stack = coalesce(stack, ?), flags = flags | ? WHERE id = ?",
          id_or_null(r->stream), id_or_null(r->context), id_or_null(r->function),
          id_or_null(r->event), id_or_null(r->stack), hazards_of(s, r, outer), thread->call_id);
}

static void write_call(sweep *s, thread_state *thread, row *r, call_kind kind)
{
    draft *d = s->d;
    bool captured =
        thread->capturing && kind_has(kind, KIND_ENTERS_STREAM) && r->work_end == UNKNOWN;
    if (kind == CALL_CAPTURE_BEGIN || kind == CALL_CAPTURE_END)
        thread->capturing = kind == CALL_CAPTURE_BEGIN;
    if (!captured)
        guess_arguments(s, thread, r, kind);
    note_work(s, thread, r);
    r->stack = r->stack ? r->stack : stack_of_scopes(d, thread, r->time.start);
    thread->call = *r;
    thread->call_id = ++s->calls;
    s->latest_thread = r->thread;
    WRITE(d, "INSERT INTO call_log VALUES (?, ?, ?, ?, ?, NULL, ?, ?, ?, ?, ?, ?, NULL, ?, NULL)",
          s->calls, r->thread, r->what, r->time.start - d->earliest, r->time.end - r->time.start,
          r->result, captured ? CALL_CAPTURED : hazards_of(s, r, kind),
          id_or_null(thread->context ? thread->context : MIN(d->context_count, 1)),
          id_or_null(r->stream), id_or_null(r->stack),
          kind == CALL_LAUNCH ? id_or_null(r->function) : UNKNOWN, id_or_null(r->event));
}

static bool is_inside_call(const thread_state *thread, const row *r)
{
    return thread->call_id && r->time.start < thread->call.time.end &&
           r->time.end <= thread->call.time.end;
}

static void take_call(sweep *s, thread_state *thread, row *r)
{
    call_kind kind = s->d->apis.items[r->what - 1];
    bool is_query = kind_has(kind, KIND_QUERIES);
    /* A query whose answer is unknown would pass for a wait. */
    if ((kind == CALL_OTHER && r->work_end == UNKNOWN) || (is_query && r->result == UNKNOWN))
        return;
    if (is_inside_call(thread, r))
        fold_into_outer(s, thread, r, kind);
    else
        write_call(s, thread, r, kind);
    s->d->has_stacks |= r->stack != 0;
    if (r->correlation != UNKNOWN)
        WRITE(s->d, "INSERT OR IGNORE INTO owners VALUES (?, ?)", r->correlation, thread->call_id);
}

static void take_row(sweep *s, row *r)
{
    thread_state *thread = &s->threads[r->thread ? r->thread : s->latest_thread];
    if (r->type == ROW_CALL)
        take_call(s, thread, r);
    else if (r->type == ROW_OVERHEAD)
        write_overhead(s->d, (overhead_kind)r->what, r,
                       is_inside_call(thread, r) ? thread->call_id : 0);
    else
        enter_scope(thread, r);
}

static row read_row(sqlite3_stmt *query)
{
#define NUMBER(column) sqlite3_column_int64(query, column)
    return (row){.type = (timeline_row)NUMBER(0),
                 .time = {NUMBER(1), NUMBER(2)},
                 .thread = NUMBER(3),
                 .what = NUMBER(4),
                 .correlation = column_or_unknown(query, 5),
                 .result = column_or_unknown(query, 6),
                 .stack = NUMBER(7),
                 .stream = NUMBER(8),
                 .context = NUMBER(9),
                 .function = NUMBER(10),
                 .memory = NUMBER(11),
                 .event = NUMBER(12),
                 .work_start = NUMBER(13),
                 .work_end = column_or_unknown(query, 14)};
}

static int64_t count_events(draft *d)
{
    sqlite3_stmt *query = NULL;
    draft_check(
        d, sqlite3_prepare_v2(d->database, "SELECT max(id) FROM event_keys", -1, &query, NULL));
    int64_t count = query && sqlite3_step(query) == SQLITE_ROW ? sqlite3_column_int64(query, 0) : 0;
    sqlite3_finalize(query);
    return count;
}

void write_calls(draft *d)
{
    sweep s = {.d = d,
               .threads = NEW_ARRAY(thread_state, (size_t)d->thread_count + 1),
               .streams = NEW_ARRAY(stream_state, d->streams.count + 1),
               .spare_events = count_events(d)};
    show_step("sorting the calls");
    sqlite3_stmt *query = NULL;
    draft_check(d, sqlite3_prepare_v2(
                       d->database,
                       "SELECT t.*, stream, context, function, memory, event, f.start, f.finish "
                       "FROM timeline t LEFT JOIN facts f ON f.correlation = t.correlation "
                       "ORDER BY t.start, t.finish DESC, type, t.correlation",
                       -1, &query, NULL));
    int status = SQLITE_OK;
    for (int64_t rows = 0; !d->problem && (status = sqlite3_step(query)) == SQLITE_ROW; rows++) {
        row r = read_row(query);
        take_row(&s, &r);
        if (rows % ROWS_PER_PROGRESS_STEP == 0)
            show_share("writing the calls", r.time.start - d->earliest, d->latest - d->earliest);
    }
    draft_check(d, status);
    sqlite3_finalize(query);
    for (int64_t event = 1; event <= s.spare_events; event++)
        WRITE(d, "INSERT INTO events (id) VALUES (?)", event);
    for (int64_t thread = 0; thread <= d->thread_count; thread++)
        free(s.threads[thread].scopes.items);
    free(s.threads);
    free(s.streams);
}
