/* Goes through the requests and NCCL's launches in order of time. A "batch" is what NCCL launches
 * together: one request, or those of a group. */
#include "trace/import/collectives.h"

#include "common/vocabulary.h"
#include "trace/limits.h"

#include <string.h>

/* At the same time, a row whose type comes first here is taken first. */
typedef enum { GROUP_START, REQUEST, GROUP_END, LAUNCH, CAPTURED_LAUNCH, GRAPH_LAUNCH } row_type;

/* The columns of the temporary table `requests`, and of the query. */
enum {
    TYPE,
    THREAD,
    START,
    FINISH,
    COMMUNICATOR,
    SEQUENCE,
    PEER,
    BYTES,
    MAY_BE_GROUPED,
    NAME,
    CALL
};

typedef struct {
    int64_t id, communicator;
} batch_member;

typedef struct {
    VECTOR(batch_member) requests;
    VECTOR(int64_t) launches;
    int64_t depth;       /* of groups */
    int64_t request_end; /* of the latest */
    int64_t deadline;    /* of the batch's launches */
    bool may_be_grouped, has_asked;
} thread_state;

typedef struct {
    draft *d;
    sqlite3_stmt *row;
    thread_state *threads, *latest; /* the latest to ask */
    map counts;                     /* of each series of requests */
    int64_t rows;
} sweep;

draft_communicator *communicator_with_hash(draft *d, uint64_t hash)
{
    if (!map_get(&d->communicator_ids, hash)) {
        PUSH(d->communicators, (draft_communicator){.hash = (int64_t)hash,
                                                    .size = UNKNOWN,
                                                    .rank = UNKNOWN,
                                                    .created = UNKNOWN,
                                                    .last_sequence = -1});
        map_put(&d->communicator_ids, hash, d->communicators.count);
    }
    return &d->communicators.items[map_get(&d->communicator_ids, hash) - 1];
}

static int64_t count_or_unknown(int64_t number, int64_t limit)
{
    return number >= 0 && number <= limit ? number : UNKNOWN;
}

void add_collective(draft *d, const collective_request *r)
{
    if (note_time(d, r->time))
        WRITE_TEXTS(d, "INSERT INTO requests VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", r->function,
                    NULL, REQUEST, r->thread, r->time.start, r->time.end, r->communicator,
                    count_or_unknown(r->sequence, TIME_LIMIT), count_or_unknown(r->peer, INT32_MAX),
                    count_or_unknown(r->bytes, INT64_MAX), r->may_be_grouped);
}

void add_group_border(draft *d, int64_t thread, interval time, bool is_start)
{
    if (note_time(d, time))
        WRITE(d, "INSERT INTO requests (type, thread, start, finish) VALUES (?, ?, ?, ?)",
              is_start ? GROUP_START : GROUP_END, thread, time.start, time.end);
}

static int64_t number(const sweep *s, int column)
{
    return column_or_unknown(s->row, column);
}

/* NCCL launches for each communicator in the order of their first requests, and for one of them
 * perhaps several times. With several of both, it cannot be told which launch is whose. */
static void close_batch(sweep *s, thread_state *thread)
{
    map turns = {0};
    EACH (request, thread->requests)
        if (!map_get(&turns, (uint64_t)request->communicator))
            map_put(&turns, (uint64_t)request->communicator, turns.count + 1);
    size_t launches = thread->launches.count;
    EACH (request, thread->requests)
        if (launches && (turns.count == 1 || turns.count == launches))
            WRITE(s->d,
                  "UPDATE collectives SET call = ?1, "
                  "stack = (SELECT stack FROM call_log WHERE id = ?1) WHERE id = ?2",
                  thread->launches.items[map_get(&turns, (uint64_t)request->communicator) - 1],
                  request->id);
    map_free(&turns);
    thread->requests.count = thread->launches.count = 0;
}

/* Requests can be counted if the profile saw their communicator being made. A number that the
 * profile gives is believed only if all of the communicator's go up, since PyTorch repeats one
 * after a coalesced group. */
static int64_t sequence_of(sweep *s, draft_communicator *communicator, const char *function)
{
    bool is_pairwise = !strcmp(function, "Send") || !strcmp(function, "Recv");
    if (communicator->created == UNKNOWN) {
        int64_t given = is_pairwise ? UNKNOWN : number(s, SEQUENCE);
        communicator->has_bad_numbers |= !is_pairwise && given <= communicator->last_sequence;
        communicator->last_sequence = MAX(communicator->last_sequence, given);
        return given;
    }
    uint64_t series = hash_mix(1, (uint64_t)communicator->hash);
    if (is_pairwise)
        series = hash_mix(hash_text(series, function), (uint64_t)number(s, PEER));
    uint64_t earlier = map_get(&s->counts, series);
    map_put(&s->counts, series, earlier + 1);
    return (int64_t)earlier;
}

static void take_request(sweep *s, thread_state *thread)
{
    draft_communicator *communicator = &s->d->communicators.items[number(s, COMMUNICATOR) - 1];
    const char *function = (const char *)sqlite3_column_text(s->row, NAME);
    /* One that is built of others, such as a barrier of an all-reduce, counts alone. */
    if (!function || (thread->has_asked && number(s, START) < thread->request_end))
        return;
    bool may_be_grouped = number(s, MAY_BE_GROUPED);
    if (!thread->depth && !(may_be_grouped && thread->may_be_grouped && !thread->launches.count))
        close_batch(s, thread);
    thread->has_asked = true;
    thread->may_be_grouped = may_be_grouped;
    thread->deadline = thread->request_end = number(s, FINISH);
    s->latest = thread;
    int64_t sequence = sequence_of(s, communicator, function);
    WRITE_TEXTS(s->d,
                "INSERT INTO collectives (id, communicator, sequence, peer, bytes, time_ns, "
                "function) VALUES (?, ?, ?, ?, ?, ?, ?)",
                function, NULL, ++s->rows, number(s, COMMUNICATOR),
                communicator->is_shared ? UNKNOWN : sequence, number(s, PEER), number(s, BYTES),
                number(s, START) - s->d->earliest);
    /* A lone rank needs no kernel, except to send to itself. */
    if (!communicator->is_shared && (communicator->size != 1 || number(s, PEER) != UNKNOWN))
        PUSH(thread->requests, (batch_member){s->rows, number(s, COMMUNICATOR)});
}

/* A communicator that does not block launches from a thread of NCCL's own. */
static void take_launch(sweep *s, thread_state *thread)
{
    thread_state *asker = thread->has_asked ? thread : s->latest;
    bool in_time = asker && (asker != thread || number(s, START) <= thread->deadline ||
                             (thread->may_be_grouped && !thread->launches.count));
    if (in_time && !asker->depth)
        PUSH(asker->launches, number(s, CALL));
}

static void take_row(sweep *s)
{
    thread_state *thread = &s->threads[number(s, THREAD)];
    row_type type = (row_type)number(s, TYPE);
    if (type == REQUEST) {
        take_request(s, thread);
    } else if (type == GROUP_START) {
        if (!thread->depth++)
            close_batch(s, thread);
    } else if (type == GROUP_END) {
        thread->depth -= thread->depth > 0;
        thread->deadline = number(s, FINISH);
    } else if (type == CAPTURED_LAUNCH) {
        close_batch(s, thread);
    } else if (is_nccl_kernel((const char *)sqlite3_column_text(s->row, NAME))) {
        s->d->has_nccl_kernels = true;
        s->d->has_nccl_graphs |= type == GRAPH_LAUNCH;
        if (type == LAUNCH)
            take_launch(s, thread);
    }
}

static void write_communicators(draft *d)
{
    EACH (each, d->communicators) {
        int64_t id = communicator_id(d, each), size = count_or_unknown(each->size, INT32_MAX);
        int64_t rank = count_or_unknown(each->rank, known_or(size, INT32_MAX) - 1);
        WRITE(d, "INSERT INTO communicators (id, hash, size, rank) VALUES (?, ?, ?, ?)", id,
              known_or(each->hash, 0), size, each->is_shared ? UNKNOWN : rank);
        if (each->has_bad_numbers && each->last_sequence >= 0)
            WRITE(d, "UPDATE collectives SET sequence = NULL WHERE communicator = ?", id);
    }
}

void write_collectives(draft *d)
{
    sweep s = {.d = d, .threads = NEW_ARRAY(thread_state, (size_t)d->thread_count + 1)};
    char *sql =
        format_string("SELECT *, NULL FROM requests UNION ALL "
                      "SELECT DISTINCT CASE WHEN c.function IS NULL THEN %d ELSE %d END, c.thread, "
                      "  c.start_ns + ?1, 0, 0, 0, 0, 0, 0, f.name, c.id FROM operation_log o "
                      "  JOIN shapes h ON h.id = o.shape JOIN functions f ON f.id = h.function "
                      "  JOIN call_log c ON c.id = o.call "
                      "  WHERE o.shape IN (SELECT id FROM shapes WHERE function IN "
                      "    (SELECT id FROM functions WHERE name LIKE '%%nccl%%')) UNION ALL "
                      "SELECT %d, thread, start_ns + ?1, 0, 0, 0, 0, 0, 0, NULL, id FROM call_log "
                      "  WHERE flags & %d ORDER BY 3, 1, 4 DESC",
                      GRAPH_LAUNCH, LAUNCH, CAPTURED_LAUNCH, CALL_CAPTURED);
    draft_check(d, sqlite3_prepare_v2(d->database, sql, -1, &s.row, NULL));
    free(sql);
    int status = sqlite3_bind_int64(s.row, 1, d->earliest);
    while (!d->problem && (status = sqlite3_step(s.row)) == SQLITE_ROW)
        take_row(&s);
    draft_check(d, status);
    sqlite3_finalize(s.row);
    for (thread_state *thread = s.threads; thread <= s.threads + d->thread_count; thread++) {
        close_batch(&s, thread);
        free(thread->requests.items);
        free(thread->launches.items);
    }
    write_communicators(d);
    d->has_collectives = s.rows > 0;
    free(s.threads);
    map_free(&s.counts);
}
