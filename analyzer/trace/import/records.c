#include "trace/import/records.h"

#include "common/vocabulary.h"
#include "trace/import/api_names.h"
#include "trace/limits.h"

#include <fnmatch.h>
#include <string.h>
#include <strings.h>

/* Differences of such times cannot overflow. */
#define CLOCK_LIMIT (INT64_C(1) << 61)
/* CUPTI's "none", for a stream and for an event */
#define NO_CUPTI_ID INT64_C(0xffffffff)

/* The rest of the loader's limit is left for pauses, and for overheads that are inferred. */
#define TOTAL_DURATION_LIMIT (TOTAL_TIME_LIMIT / 4)

enum {
    /* Each different name, shape and stack stays in memory until the import ends. */
    DISTINCT_LIMIT = 20000000,
    /* A trace repeats a name in each of its ranges, so a long one could fill the disk. */
    RANGE_NAME_LIMIT = 1024
};

/* For profiles that omit them, from the table of compute capabilities in CUDA's programming guide.
 * Shared memory is reserved in each block from compute capability 8.0 on. */
enum { REGISTERS_PER_SM = 1 << 16, RESERVED_SHARED_BYTES = 1024, FIRST_MAJOR_THAT_RESERVES = 8 };

typedef enum {
    THREAD,
    API,
    CONTEXT,
    STREAM,
    FUNCTION,
    SHAPE,
    MODULE,
    FRAME,
    STACK,
    DEVICE
} id_space;

/* Returns whether the thing is new, and then counts it. */
static bool intern(draft *d, id_space space, uint64_t hash, int64_t *count, int64_t *id)
{
    uint64_t key = hash_mix(hash_mix(1, space), hash);
    *id = (int64_t)map_get(&d->ids, key);
    if (*id)
        return false;
    if (d->ids.count >= DISTINCT_LIMIT)
        draft_fail(d, "it has more than the %d different names, shapes and stacks that cuwhy reads",
                   DISTINCT_LIMIT);
    *id = ++*count;
    map_put(&d->ids, key, (uint64_t)*id);
    return true;
}

static uint64_t hash_pair(int64_t first, int64_t second)
{
    return hash_mix(hash_mix(1, (uint64_t)first), (uint64_t)second);
}

int64_t thread_id(draft *d, int64_t tid)
{
    int64_t id = 0;
    if (intern(d, THREAD, (uint64_t)tid, &d->thread_count, &id))
        WRITE(d, "INSERT INTO threads (id, tid) VALUES (?, ?)", id, tid);
    return id;
}

int64_t api_id(draft *d, const char *name)
{
    char *plain = plain_api_name(name ? name : "?");
    int64_t count = (int64_t)d->apis.count;
    int64_t id = 0;
    if (intern(d, API, hash_text(0, plain), &count, &id)) {
        call_kind kind = kind_of_api(plain);
        PUSH(d->apis, kind);
        WRITE_TEXTS(d, "INSERT INTO apis VALUES (?, ?, ?)", plain, call_kind_names[kind], id);
    }
    free(plain);
    return id;
}

static void count_device(draft *d, int64_t ordinal)
{
    int64_t id = 0;
    if (intern(d, DEVICE, (uint64_t)ordinal, &d->device_count, &id) && id > DEVICE_LIMIT)
        draft_fail(d, "it has more than the %d devices that cuwhy reads", DEVICE_LIMIT);
}

int64_t context_id(draft *d, int64_t device, int64_t cupti_id)
{
    int64_t id = 0;
    if (device >= 0 && device != NO_CUPTI_ID &&
        intern(d, CONTEXT, hash_pair(device, cupti_id), &d->context_count, &id)) {
        count_device(d, device);
        WRITE(d, "INSERT INTO contexts VALUES (?, ?)", id, device);
    }
    return id;
}

int64_t stream_id(draft *d, int64_t cupti_id, int64_t context)
{
    if (cupti_id < 0 || cupti_id == NO_CUPTI_ID)
        return 0;
    int64_t count = (int64_t)d->streams.count;
    int64_t id = 0;
    if (intern(d, STREAM, (uint64_t)cupti_id, &count, &id))
        PUSH(d->streams, (draft_stream){.cupti_id = cupti_id, .priority = UNKNOWN});
    if (!d->streams.items[id - 1].context)
        d->streams.items[id - 1].context = context;
    return id;
}

int64_t function_id(draft *d, const char *name)
{
    int64_t id = 0;
    if (name && intern(d, FUNCTION, hash_text(0, name), &d->function_count, &id))
        WRITE_TEXTS(d, "INSERT INTO functions (id, name) VALUES (?, ?)", name, NULL, id);
    return id;
}

int64_t shape_id(draft *d, int64_t function, const launch_shape *s)
{
    int64_t parts[] = {s->grid[0],  s->grid[1],   s->grid[2],      s->block[0],   s->block[1],
                       s->block[2], s->registers, s->shared_bytes, s->local_bytes};
    uint64_t hash = hash_mix(1, (uint64_t)function);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        hash = hash_mix(hash, (uint64_t)parts[i]);
    int64_t id = 0;
    if (intern(d, SHAPE, hash, &d->shape_count, &id))
        WRITE(d, "INSERT INTO shapes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", id,
              id_or_null(function), parts[0], parts[1], parts[2], parts[3], parts[4], parts[5],
              parts[6], parts[7], parts[8]);
    return id;
}

int64_t native_frame_id(draft *d, const char *function, const char *module, int64_t offset)
{
    int64_t in = 0;
    if (module && intern(d, MODULE, hash_text(0, module), &d->module_count, &in))
        WRITE_TEXTS(d, "INSERT INTO modules (id, path) VALUES (?, ?)", module, NULL, in);
    int64_t id = 0;
    if (intern(d, FRAME, hash_text(hash_pair(in, offset), function), &d->frame_count, &id))
        WRITE_TEXTS(d,
                    "INSERT INTO frames (id, module, offset, function, language) "
                    "VALUES (?, ?, ?, ?, 'native')",
                    function, NULL, id, id_or_null(in), offset);
    return id;
}

int64_t python_frame_id(draft *d, const char *function, const char *file, int64_t line)
{
    int64_t id = 0;
    if (intern(d, FRAME, hash_text(hash_text(hash_pair(-1, line), file), function), &d->frame_count,
               &id))
        WRITE_TEXTS(d,
                    "INSERT INTO frames (id, line, function, file, language) "
                    "VALUES (?, ?, ?, ?, 'python')",
                    function, file, id, line);
    return id;
}

int64_t stack_id(draft *d, int64_t caller, int64_t frame)
{
    int64_t id = 0;
    if (intern(d, STACK, hash_pair(caller, frame), &d->stack_count, &id))
        WRITE(d, "INSERT INTO stacks VALUES (?, ?, ?)", id, id_or_null(caller), frame);
    return id;
}

static bool begins_with(const char *text, const char *start)
{
    return text && !strncasecmp(text, start, strlen(start));
}

operation_kind copy_named(const char *name)
{
    if (begins_with(name, "HtoH"))
        return OP_HOST_COPY;
    if (begins_with(name, "Hto"))
        return OP_UPLOAD;
    if (begins_with(name, "DtoH") || begins_with(name, "AtoH"))
        return OP_DOWNLOAD;
    return begins_with(name, "PtoP") ? OP_PEER_COPY : OP_DEVICE_COPY;
}

memory_kind memory_named(const char *name)
{
    for (int kind = 0; kind < MEMORY_KIND_COUNT; kind++)
        if (begins_with(name, memory_kind_names[kind]))
            return (memory_kind)kind;
    return MEMORY_UNKNOWN;
}

/* From the table of compute capabilities in CUDA's programming guide. */
static int64_t blocks_per_sm(int64_t major, int64_t minor)
{
    if (major < 5 || (major == 7 && minor == 5) || (major == 8 && (minor == 6 || minor == 7)))
        return 16;
    return (major == 8 && minor == 9) || major > 10 ? 24 : 32;
}

void add_device(draft *d, const device_limits *it)
{
    bool knows_capability = it->major != UNKNOWN;
    if (it->ordinal < 0)
        return;
    count_device(d, it->ordinal);
    WRITE_TEXTS(d,
                "REPLACE INTO devices (id, compute_major, compute_minor, sm_count, threads_per_sm, "
                "blocks_per_sm, registers_per_sm, shared_bytes_per_sm, reserved_shared_bytes, "
                "copy_engines, name) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                it->name, NULL, it->ordinal, it->major, it->minor, it->sm_count, it->threads_per_sm,
                known_or(it->blocks_per_sm,
                         knows_capability ? blocks_per_sm(it->major, it->minor) : UNKNOWN),
                known_or(it->registers_per_sm, knows_capability ? REGISTERS_PER_SM : UNKNOWN),
                it->shared_bytes_per_sm,
                it->major >= FIRST_MAJOR_THAT_RESERVES ? RESERVED_SHARED_BYTES : 0,
                it->copy_engines);
}

/* Profilers write such times for what had not ended when they stopped. */
static bool is_unfinished(interval time)
{
    return time.start == UNKNOWN || time.end < time.start || (!time.start && !time.end);
}

bool note_time(draft *d, interval time)
{
    if (is_unfinished(time))
        return false;
    if (time.start < -CLOCK_LIMIT || time.end > CLOCK_LIMIT)
        draft_fail(d, "the file is corrupt (it holds an impossible time)");
    if (!d->problem && (d->total_time += time.end - time.start) > TOTAL_DURATION_LIMIT)
        draft_fail(d, "the file is corrupt (its durations add up to more than two years)");
    d->earliest = MIN(d->earliest, time.start);
    d->latest = MAX(d->latest, time.end);
    return !d->problem;
}

static void count_record(draft *d, int64_t *count)
{
    if (++*count > ROW_LIMIT)
        draft_fail(d, "it has more than the %d calls or operations that cuwhy reads", ROW_LIMIT);
}

static void add_to_timeline(draft *d, timeline_row type, interval time, int64_t thread,
                            int64_t what, int64_t correlation, int64_t result, int64_t stack)
{
    if (note_time(d, time))
        WRITE(d, "INSERT INTO timeline VALUES (?, ?, ?, ?, ?, ?, ?, ?)", type, time.start, time.end,
              thread, what, correlation > 0 ? correlation : UNKNOWN, result, stack);
}

void add_call(draft *d, int64_t thread, int64_t api, interval time, int64_t correlation,
              int64_t result, int64_t stack)
{
    if (!is_unfinished(time))
        count_record(d, &d->calls);
    add_to_timeline(d, ROW_CALL, time, thread, api, correlation, result, stack);
}

static int memory_facts(memory_kind memory)
{
    return memory == MEMORY_PAGEABLE ? TOUCHES_HOST | TOUCHES_PAGEABLE
           : memory == MEMORY_PINNED ? TOUCHES_HOST
                                     : 0;
}

void add_work(draft *d, const gpu_work *w)
{
    bool timed = note_time(d, w->time);
    bool copies = w->kind != OP_KERNEL && w->kind != OP_MEMSET;
    int64_t start = timed ? w->time.start : UNKNOWN;
    count_record(d, &d->operations);
    d->has_channels |= w->channel != UNKNOWN;
    /* `call` holds the correlation id until the calls have their own. */
    WRITE(d, "INSERT INTO operation_log VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
          w->correlation, w->kind, id_or_null(w->stream), start,
          timed ? w->time.end - start : UNKNOWN, w->channel, id_or_null(w->shape),
          w->kind == OP_KERNEL ? UNKNOWN : w->bytes, copies ? (int64_t)w->source : UNKNOWN,
          w->kind == OP_KERNEL ? UNKNOWN : (int64_t)w->destination, id_or_null(w->graph_node));
    if (w->correlation <= 0)
        return;
    /* A call gets the stream of its earliest operation. That matters for a graph, whose first node
     * runs in the launch's stream and whose branches run in streams of the driver's. */
    WRITE(d,
          "INSERT INTO facts (correlation, stream, function, memory, start, finish) "
          "VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (correlation) DO UPDATE SET "
          "stream = CASE WHEN start <= ?5 THEN stream ELSE ?2 END, memory = memory | ?4, "
          "function = coalesce(function, ?3), start = min(coalesce(start, ?5), ?5), "
          "finish = max(coalesce(finish, ?6), ?6)",
          w->correlation, id_or_null(w->stream), id_or_null(w->function),
          copies ? memory_facts(w->source) | memory_facts(w->destination) : 0, start,
          timed ? w->time.end : UNKNOWN);
}

void add_arguments(draft *d, int64_t correlation, int64_t context, int64_t stream, int64_t event)
{
    if (correlation <= 0)
        return;
    event = event <= 0 || event == NO_CUPTI_ID ? UNKNOWN : event;
    if (event != UNKNOWN)
        WRITE(d, "INSERT OR IGNORE INTO event_keys (key) VALUES (?)", event);
    WRITE(d,
          "INSERT INTO facts (correlation, context, stream, event) "
          "VALUES (?1, ?2, ?3, (SELECT id FROM event_keys WHERE key = ?4)) "
          "ON CONFLICT (correlation) DO UPDATE SET stream = coalesce(stream, ?3), "
          "event = coalesce(event, excluded.event)",
          correlation, id_or_null(context), id_or_null(stream), event);
}

void add_overhead(draft *d, const char *name, int64_t thread, interval time, int64_t correlation)
{
    static const struct {
        const char *glob;
        overhead_kind kind;
    } kinds[] = {{"*function?load*", OVERHEAD_FUNCTION_LOAD},
                 {"*module?load*", OVERHEAD_MODULE_LOAD},
                 {"*command?buffer?full*", OVERHEAD_QUEUE_FULL},
                 {"*compiler*", OVERHEAD_JIT},
                 {"*jit*", OVERHEAD_JIT},
                 {"*buffer*", OVERHEAD_PROFILER},
                 {"*instrumentation*", OVERHEAD_PROFILER},
                 {"*resource*", OVERHEAD_PROFILER}};
    overhead_kind kind = OVERHEAD_OTHER;
    for (size_t i = 0; name && !kind && i < COUNT_OF(kinds); i++)
        kind = fnmatch(kinds[i].glob, name, FNM_CASEFOLD) ? kind : kinds[i].kind;
    d->has_overheads = true;
    add_to_timeline(d, ROW_OVERHEAD, time, thread, kind, correlation, UNKNOWN, 0);
}

void add_scope(draft *d, timeline_row type, int64_t thread, interval time, int64_t frame)
{
    add_to_timeline(d, type, time, thread, frame, UNKNOWN, UNKNOWN, 0);
}

void add_range(draft *d, const char *name, int64_t thread, interval time)
{
    if (!name || !note_time(d, time))
        return;
    char *kept = copy_up_to(name, RANGE_NAME_LIMIT);
    WRITE_TEXTS(d, "INSERT INTO ranges (thread, start_ns, duration_ns, name) VALUES (?, ?, ?, ?)",
                kept, NULL, id_or_null(thread), time.start, time.end - time.start);
    free(kept);
}
