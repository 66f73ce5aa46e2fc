/* One pass over a trace that is too long to load. It cuts the run into stretches of whole steps,
 * and keeps a few hundred bytes about each. docs/model.md explains how they are used. */
#ifndef CUWHY_TRACE_LONG_SKIM_H
#define CUWHY_TRACE_LONG_SKIM_H

#include "common/map.h"
#include "trace/rows.h"
#include "trace/scope.h"

/* Calls and kernels are hashed into this many sums each, which tells two phases of a program apart
 * at a fixed size. */
enum { PROFILE_SUMS = 32 };
typedef enum { IN_CALLS, IN_PAUSES, ON_GPU, PROFILE_PARTS } profile_part;

/* Some copies rightly have no record, so they are counted apart from launches. */
typedef enum { OF_LAUNCHES, OF_COPIES, WORK_CLASSES } work_class;

/* The calls with these ids. Their rows are those and their operations. */
typedef struct {
    int64_t first, last;
    uint64_t rows;
} call_run;

typedef struct {
    call_run all;
    call_run opening, closing; /* its first and last steps, which are context for its neighbours */
    uint64_t calls;
    int64_t untimed[WORK_CLASSES]; /* calls whose work has no record or no times */
    time_span time;      /* it ends when the last of its own and all earlier work has begun */
    nanos last_call;     /* when that began */
    nanos work_end;      /* of its operations */
    uint64_t vocabulary; /* a hash of the set of its calls' sorts */
    uint32_t marker;     /* the sort of call after which it was cut; or 0 */
    bool is_novel;       /* something happens in it for the first time */
    bool is_judged;      /* a call of it is */
    float profile[PROFILE_PARTS][PROFILE_SUMS];
} stretch;

/* Calls of one stack, API and kernel, which ended alike and are all judged or all not. */
typedef struct {
    int64_t first_id;
    uint64_t count;
    bool works, launches, copies, is_judged;
} call_sort;

typedef struct {
    int64_t id, thread, stream, access_set, event, second_event;
    nanos start, end;
    uint64_t key; /* of its sort */
    call_kind kind;
    uint16_t flags;
    bool took_effect, is_judged, is_external;
} skimmed_call;

typedef VECTOR(time_span) skimmed_spans;

typedef struct {
    sqlite3 *database;
    uint64_t most_rows;
    scope_request scope;
    skimmed_spans ranges, windows; /* those ranges that the scope names; see merge_ranges */
    map api_kinds;                 /* from 1 */

    VECTOR(stretch) stretches;
    VECTOR(call_sort) sorts; /* the first is blank */
    map sort_of_key;
    VECTOR(int64_t) lasting_calls;    /* those that can order any later work */
    VECTOR(int64_t) last_collectives; /* of each series that is numbered by itself */
    VECTOR(uint8_t) recorded_events;  /* a bit for each id */
    uint64_t calls, kernels, copies;
} skim;

bool is_long_trace(sqlite3 *database, uint64_t most_rows);

/* Returns NULL, or a new string that says why the trace cannot be read. The caller frees the skim
 * in either case, and keeps the database open until then. */
char *skim_trace(skim *s, sqlite3 *database, uint64_t most_rows, const scope_request *scope);
void skim_free(skim *s);

/* Reads SKIMMED_COLUMNS of call_log. Returns false if a value is impossible. */
#define SKIMMED_COLUMNS \
    "id, thread, api, start_ns, duration_ns, result, flags, stream, stack, function, access_set, " \
    "event, value"
enum { SKIMMED_COLUMN_COUNT = 13 };
bool skim_read_call(const skim *s, sqlite3_value **row, skimmed_call *c);

bool skim_saw_record(const skim *s, int64_t event);

static inline bool records_event(const skimmed_call *c)
{
    return c->took_effect && (c->kind == CALL_EVENT_RECORD ||
                              (c->kind == CALL_LAUNCH && c->flags & CALL_RECORDS_EVENT));
}

static inline nanos stretch_time(const stretch *s)
{
    return s->time.end - s->time.start;
}

#endif
