#include "trace/import/nsys.h"

#include "base/progress.h"
#include "common/text.h"
#include "cuwhy/settings.h"
#include "trace/import/export_table.h"
#include "trace/import/finish.h"
#include "trace/import/nsys_collectives.h"
#include "trace/import/records.h"
#include "trace/limits.h"

#include <ctype.h>
#include <string.h>

/* A global id is a machine, a pid and a tid; the last two have this many bits each. */
enum { ID_BITS = 24, ID_MASK = (1 << ID_BITS) - 1 };
/* Each process costs another pass over the export and a file of its own. */
enum { PROCESS_LIMIT = 1024 };
enum { THREADS_PER_WARP = 32 };

/* The same layout in SQL. The parameter is a machine and a pid. */
#define OF_PROCESS "WHERE globalPid >> 24 = ?"
#define OF_THREADS "WHERE globalTid >> 24 = ?"
#define OF_PID "& 0xffffff"

static const import_source nsys = {.name = "nsys",
                                   .title = "An Nsight Systems export",
                                   .sees_first_launches = true,
                                   .for_work = "record with nsys profile --trace=cuda",
                                   .for_stacks = "record with --cudabacktrace=all:0",
                                   .for_waits = "record with --cuda-event-trace=true",
                                   .for_collectives =
                                       "record with --trace=cuda,nvtx and NCCL 2.25 or later, and "
                                       "export with --include-json=true"};

/* The tables that give names to numbers, which differ between versions. */
typedef enum { STRINGS, MEMORIES, COPIES, STREAM_TYPES, OVERHEADS, EVENT_TYPES, LISTS } name_list;

static const struct {
    const char *table, *column;
} name_lists[] = {{"StringIds", "value"},
                  {"ENUM_CUDA_MEM_KIND", "name"},
                  {"ENUM_CUDA_MEMCPY_OPER", "name"},
                  {"ENUM_CUPTI_STREAM_TYPE", "name"},
                  {"ENUM_CUPTI_OVERHEAD_TYPE", "name"},
                  {"ENUM_NSYS_EVENT_TYPE", "name"}};

typedef struct {
    draft *d;
    export_table row, lists[LISTS], chains;
    map names[LISTS], apis, functions, stacks, ordinals, payload_layouts;
    int64_t mpi_rank, launcher_rank;
    size_t rank_variable; /* the first of RANK_VARIABLES that is set, from 1 */
    VECTOR(char *) texts;
} reader;

static int64_t number(const reader *r, int column)
{
    return table_number(&r->row, column);
}

static const char *name_in(reader *r, name_list list, int64_t id)
{
    if (id == UNKNOWN)
        return NULL;
    if (!map_get(&r->names[list], (uint64_t)id)) {
        table_seek(&r->lists[list], id);
        char *text =
            table_next(&r->lists[list]) ? copy_string(table_text(&r->lists[list], 0)) : NULL;
        PUSH(r->texts, text);
        map_put(&r->names[list], (uint64_t)id, r->texts.count);
    }
    return r->texts.items[map_get(&r->names[list], (uint64_t)id) - 1];
}

/* A text stands in its row, or among the export's strings. */
static const char *text_in(reader *r, int column, int id_column)
{
    const char *text = table_text(&r->row, column);
    return text ? text : name_in(r, STRINGS, number(r, id_column));
}

/* What follows the prefix in the name of the column's value: "HTOD" of CUDA_MEMCPY_KIND_HTOD. */
static const char *enum_name(reader *r, name_list list, int column, const char *prefix)
{
    const char *name = name_in(r, list, number(r, column));
    const char *found = name ? strstr(name, prefix) : NULL;
    return found ? found + strlen(prefix) : "";
}

static memory_kind memory_in(reader *r, int column)
{
    return memory_named(enum_name(r, MEMORIES, column, "KIND_"));
}

/* The columns that the tables of GPU records, and those of host records, begin with. */
#define ON_GPU "start end correlationId deviceId contextId streamId "
#define ON_HOST "start end correlationId globalTid "
enum { START, END, CORRELATION, DEVICE, CONTEXT, STREAM, AFTER_GPU };
enum { THREAD = CORRELATION + 1, AFTER_HOST };

static interval time_of(const reader *r)
{
    return (interval){number(r, START), number(r, END)};
}

static int64_t thread_of(const reader *r)
{
    return thread_id(r->d, number(r, THREAD) & ID_MASK);
}

static int64_t context_of(const reader *r)
{
    return context_id(r->d, number(r, DEVICE), number(r, CONTEXT));
}

static int64_t stream_of(const reader *r)
{
    return stream_id(r->d, number(r, STREAM), context_of(r));
}

static gpu_work work_of(const reader *r, operation_kind kind)
{
    return (gpu_work){.kind = kind,
                      .time = time_of(r),
                      .correlation = number(r, CORRELATION),
                      .stream = stream_of(r),
                      .channel = UNKNOWN,
                      .graph_node = known_or(number(r, AFTER_GPU), 0)};
}

static void read_kernel(reader *r)
{
    enum {
        NAME = AFTER_GPU + 1,
        GRID,
        BLOCK = GRID + 3,
        REGISTERS = BLOCK + 3,
        SHARED,
        LOCAL = SHARED + 2
    };
    launch_shape shape = {.registers = number(r, REGISTERS),
                          .shared_bytes =
                              (number(r, SHARED) & INT32_MAX) + (number(r, SHARED + 1) & INT32_MAX),
                          .local_bytes = number(r, LOCAL)};
    for (int i = 0; i < 3; i++) {
        shape.grid[i] = number(r, GRID + i);
        shape.block[i] = number(r, BLOCK + i);
    }
    gpu_work work = work_of(r, OP_KERNEL);
    uint64_t name = (uint64_t)number(r, NAME);
    if (!map_get(&r->functions, name))
        map_put(&r->functions, name,
                (uint64_t)function_id(r->d, name_in(r, STRINGS, number(r, NAME))));
    work.function = (int64_t)map_get(&r->functions, name);
    work.shape = shape_id(r->d, work.function, &shape);
    add_work(r->d, &work);
}

static void read_whole_graph(reader *r)
{
    launch_shape shape = {{1, 1, 1}, {1, 1, 1}, UNKNOWN, UNKNOWN, UNKNOWN};
    gpu_work work = work_of(r, OP_KERNEL);
    work.shape = shape_id(r->d, function_id(r->d, "cuda_graph"), &shape);
    add_work(r->d, &work);
    r->d->has_whole_graphs = true;
}

static void read_copy(reader *r)
{
    enum { BYTES = AFTER_GPU + 1, DIRECTION, SOURCE, DESTINATION };
    const char *direction = enum_name(r, COPIES, DIRECTION, "KIND_");
    if (!r->lists[COPIES].query)
        draft_fail(r->d, "the export has no ENUM tables; export it again with a newer nsys");
    /* The driver's migrations of managed memory belong to no call or stream. */
    if (strstr(direction, "UVM"))
        return;
    gpu_work work = work_of(r, copy_named(direction));
    work.bytes = number(r, BYTES);
    work.source = memory_in(r, SOURCE);
    work.destination = memory_in(r, DESTINATION);
    add_work(r->d, &work);
}

static void read_memset(reader *r)
{
    enum { BYTES = AFTER_GPU + 1, DESTINATION };
    gpu_work work = work_of(r, OP_MEMSET);
    work.bytes = number(r, BYTES);
    work.destination = memory_in(r, DESTINATION);
    add_work(r->d, &work);
}

/* eventSyncId names one recording of an event. Before it existed there was only the handle's id,
 * which binds a wait to the latest recording. */
static void read_arguments(reader *r)
{
    enum { RECORDING = AFTER_GPU, EVENT };
    add_arguments(r->d, number(r, CORRELATION), context_of(r), stream_of(r),
                  known_or(number(r, RECORDING), number(r, EVENT)));
}

static int64_t read_chain(reader *r, int64_t chain)
{
    enum { SYMBOL, MODULE, UNRESOLVED, ADDRESS };
    int64_t stack = 0;
    table_seek(&r->chains, chain);
    while (table_next(&r->chains)) {
        bool named = table_number(&r->chains, UNRESOLVED) <= 0;
        const char *function = named ? name_in(r, STRINGS, table_number(&r->chains, SYMBOL)) : NULL;
        const char *module = name_in(r, STRINGS, table_number(&r->chains, MODULE));
        /* Skip the frames of nsys itself, and its notes such as [Max depth]. */
        if (!module || module[0] == '[' || strstr(module, "libToolsInjection"))
            continue;
        stack =
            stack_id(r->d, stack,
                     native_frame_id(r->d, function, module, table_number(&r->chains, ADDRESS)));
    }
    return stack;
}

static void read_call(reader *r)
{
    enum { NAME = AFTER_HOST, RESULT, CHAIN };
    uint64_t name = (uint64_t)number(r, NAME);
    if (!map_get(&r->apis, name))
        map_put(&r->apis, name, (uint64_t)api_id(r->d, name_in(r, STRINGS, number(r, NAME))));
    int64_t chain = number(r, CHAIN);
    if (chain != UNKNOWN && !map_get(&r->stacks, (uint64_t)chain))
        map_put(&r->stacks, (uint64_t)chain, (uint64_t)read_chain(r, chain) + 1);
    add_call(r->d, thread_of(r), (int64_t)map_get(&r->apis, name), time_of(r),
             number(r, CORRELATION), number(r, RESULT),
             chain == UNKNOWN ? 0 : (int64_t)map_get(&r->stacks, (uint64_t)chain) - 1);
}

static void read_overhead(reader *r)
{
    add_overhead(r->d, name_in(r, OVERHEADS, number(r, AFTER_HOST)), thread_of(r), time_of(r),
                 number(r, CORRELATION));
}

static void read_payload_field(reader *r)
{
    enum { DOMAIN, SCHEMA, NAME, OFFSET };
    note_payload_field(&r->payload_layouts, number(r, DOMAIN), number(r, SCHEMA),
                       table_text(&r->row, NAME), number(r, OFFSET));
}

static void read_range(reader *r)
{
    enum { TYPE = AFTER_HOST, TEXT, TEXT_ID, JSON, JSON_ID, BYTES };
    const char *type = enum_name(r, EVENT_TYPES, TYPE, "Nvtx");
    if (!strstr(type, "Range"))
        return;
    nvtx_range range = {.name = text_in(r, TEXT, TEXT_ID),
                        .thread = strstr(type, "StartEnd") ? 0 : thread_of(r),
                        .time = time_of(r),
                        .json = text_in(r, JSON, JSON_ID)};
    range.bytes = table_bytes(&r->row, BYTES, &range.length);
    add_range(r->d, range.name, range.thread, range.time);
    add_nccl_range(r->d, &r->payload_layouts, &range);
}

static void read_stream(reader *r)
{
    enum { ID, PRIORITY, TYPE };
    int64_t id = stream_id(r->d, number(r, ID), 0);
    const char *type = enum_name(r, STREAM_TYPES, TYPE, "FLAG_");
    if (!id)
        return;
    draft_stream *stream = &r->d->streams.items[id - 1];
    stream->priority = (int32_t)number(r, PRIORITY); /* stored without its sign */
    stream->kind = !strcmp(type, "NULL")           ? STREAM_LEGACY
                   : !strcmp(type, "NON_BLOCKING") ? STREAM_NON_BLOCKING
                   : !strcmp(type, "DEFAULT")      ? STREAM_BLOCKING
                                                   : STREAM_UNKNOWN;
    r->d->knows_stream_flags |= stream->kind != STREAM_UNKNOWN;
}

static void read_ordinal(reader *r)
{
    enum { GPU, ORDINAL };
    if (number(r, ORDINAL) >= 0)
        map_put(&r->ordinals, (uint64_t)number(r, GPU), (uint64_t)number(r, ORDINAL) + 1);
}

static void read_device(reader *r)
{
    enum { GPU, NAME, MAJOR, MINOR, SMS, WARPS, BLOCKS, REGISTERS, SHARED, ENGINES };
    int64_t gpu = number(r, GPU);
    int64_t ordinal = r->ordinals.count ? (int64_t)(map_get(&r->ordinals, (uint64_t)gpu) - 1) : gpu;
    int64_t threads = (number(r, WARPS) & INT32_MAX) * THREADS_PER_WARP;
    add_device(r->d, &(device_limits){table_text(&r->row, NAME), ordinal, number(r, MAJOR),
                                      number(r, MINOR), number(r, SMS), id_or_null(threads),
                                      number(r, BLOCKS), number(r, REGISTERS), number(r, SHARED),
                                      number(r, ENGINES)});
}

static void read_process(reader *r)
{
    if (table_text(&r->row, 0))
        set_meta_text(r->d, "program", base_name(table_text(&r->row, 0)));
}

static void note_rank_variable(reader *r, const char *name, const char *value)
{
    static const char *const variables[] = {RANK_VARIABLES};
    size_t better = r->rank_variable ? r->rank_variable - 1 : COUNT_OF(variables);
    value += *value == '"';
    for (size_t i = 0; i < better && isdigit((unsigned char)*value); i++) {
        if (!strcmp(name, variables[i])) {
            r->launcher_rank = strtoll(value, NULL, 10);
            r->rank_variable = i + 1;
        }
    }
}

/* NAME="value", as nsys started the program. Only CUDA's own settings are kept. */
static void read_setting(reader *r)
{
    const char *setting = table_text(&r->row, 0);
    const char *equals = setting ? strchr(setting, '=') : NULL;
    r->d->knows_environment = true;
    if (!equals)
        return;
    char *name = checked(strndup(setting, (size_t)(equals - setting)));
    note_rank_variable(r, name, equals + 1);
    if (!strncmp(name, "CUDA_", strlen("CUDA_")))
        draft_write(r->d, "REPLACE INTO environment VALUES (?, trim(?, '\"'))", name, equals + 1,
                    NULL, 0);
    free(name);
}

static void read_mpi_rank(reader *r)
{
    r->mpi_rank = number(r, 0);
}

static void read_host(reader *r)
{
    set_meta_text(r->d, "host", table_text(&r->row, 0));
}

static void read_session(reader *r)
{
    r->d->clock_zero = known_or(number(r, 0), 0);
}

static const struct {
    const char *table, *columns, *clause;
    void (*read)(reader *);
} tables[] = {
    {"PROCESSES", "name", OF_PROCESS, read_process},
    {"TARGET_INFO_SESSION_START_TIME", "utcEpochNs", "", read_session},
    {"META_DATA_CAPTURE", "value", "WHERE name GLOB '*:ENVIRONMENT_VARIABLE'", read_setting},
    {"TARGET_INFO_SYSTEM_ENV", "value", "WHERE name = 'Hostname'", read_host},
    {"MPI_RANKS", "rank", OF_THREADS, read_mpi_rank},
    {"TARGET_INFO_CUDA_DEVICE", "gpuId cudaId", "WHERE pid = ?" OF_PID, read_ordinal},
    {"TARGET_INFO_GPU",
     "id name computeMajor computeMinor smCount maxWarpsPerSm maxBlocksPerSm maxRegistersPerSm "
     "maxShmemPerSm asyncEngines",
     "", read_device},
    {"TARGET_INFO_CUDA_STREAM", "streamId priority flag",
     "WHERE processId = ?" OF_PID " ORDER BY streamId", read_stream},
    {"CUPTI_ACTIVITY_KIND_KERNEL",
     ON_GPU "graphNodeId demangledName gridX gridY gridZ blockX blockY blockZ registersPerThread "
            "staticSharedMemory dynamicSharedMemory localMemoryPerThread",
     OF_PROCESS, read_kernel},
    {"CUPTI_ACTIVITY_KIND_MEMCPY", ON_GPU "graphNodeId bytes copyKind srcKind dstKind", OF_PROCESS,
     read_copy},
    {"CUPTI_ACTIVITY_KIND_MEMSET", ON_GPU "graphNodeId bytes memKind", OF_PROCESS, read_memset},
    {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE", ON_GPU, OF_PROCESS, read_whole_graph},
    {"CUPTI_ACTIVITY_KIND_CUDA_EVENT", ON_GPU "eventSyncId eventId", OF_PROCESS, read_arguments},
    {"CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", ON_GPU "eventSyncId eventId", OF_PROCESS,
     read_arguments},
    {"CUPTI_ACTIVITY_KIND_RUNTIME", ON_HOST "nameId returnValue callchainId", OF_THREADS,
     read_call},
    {"CUPTI_ACTIVITY_KIND_OVERHEAD", ON_HOST "overheadType", OF_THREADS, read_overhead},
    {"NVTX_PAYLOAD_SCHEMA_ENTRIES", "domainId schemaId name offset", "", read_payload_field},
    {"NVTX_EVENTS", ON_HOST "eventType text textId jsonText jsonTextId binaryData", OF_THREADS,
     read_range},
};

int nsys_pid(int64_t process)
{
    return (int)(process & ID_MASK);
}

/* The environment is that of the program which nsys started, so with several processes its rank is
 * that of their launcher. */
static int64_t rank_of(const reader *r, size_t processes)
{
    int64_t by_launcher = processes == 1 ? r->launcher_rank : UNKNOWN;
    return known_or(r->mpi_rank,
                    known_or(by_launcher, rank_by_communicators(r->d, (int64_t)processes)));
}

void import_nsys(draft *d, const nsys_export *export, int64_t process)
{
    export_table blank = {.database = export->database, .problem = &d->problem};
    reader r = {
        .d = d, .row = blank, .chains = blank, .mpi_rank = UNKNOWN, .launcher_rank = UNKNOWN};
    for (int list = 0; list < LISTS; list++) {
        r.lists[list] = blank;
        table_open(&r.lists[list], name_lists[list].table, name_lists[list].column, "WHERE id = ?");
    }
    char *outermost_first =
        format_string("WHERE id = ? AND stackDepth < %d ORDER BY stackDepth DESC LIMIT %d",
                      SITE_DEPTH_LIMIT, SITE_DEPTH_LIMIT);
    table_open(&r.chains, "CUDA_CALLCHAINS", "symbol module unresolved originalIP",
               outermost_first);
    free(outermost_first);
    set_meta_number(d, "pid", nsys_pid(process));
    show_step("reading");
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        table_open(&r.row, tables[i].table, tables[i].columns, tables[i].clause);
        table_seek(&r.row, process);
        while (table_next(&r.row))
            tables[i].read(&r);
        table_close(&r.row);
    }
    for (int list = 0; list < LISTS; list++) {
        table_close(&r.lists[list]);
        map_free(&r.names[list]);
    }
    table_close(&r.chains);
    map_free(&r.apis);
    map_free(&r.functions);
    map_free(&r.stacks);
    map_free(&r.ordinals);
    map_free(&r.payload_layouts);
    EACH (text, r.texts)
        free(*text);
    free(r.texts.items);
    set_meta_number(d, "rank", rank_of(&r, export->processes.count));
    finish_draft(d, &nsys);
}

static bool lacks_strings(export_table *table)
{
    table_open(table, name_lists[STRINGS].table, "", "");
    bool lacks = !table->query && !*table->problem;
    table_close(table);
    return lacks;
}

static char *list_processes(nsys_export *export)
{
    char *problem = NULL;
    export_table table = {.database = export->database, .problem = &problem};
    if (lacks_strings(&table))
        problem =
            copy_string("not an Nsight Systems export (an SQLite database of another program)");
    /* That call is all that is seen of a launcher, such as torchrun, which never uses the GPU. */
    table_open(&table, "CUPTI_ACTIVITY_KIND_RUNTIME", "globalTid",
               "WHERE globalTid NOT NULL AND nameId IS NOT "
               "(SELECT id FROM StringIds WHERE value = 'cuModuleGetLoadingMode')");
    map seen = {0};
    while (table_next(&table)) {
        int64_t process = table_number(&table, 0) >> ID_BITS;
        if (!map_get(&seen, (uint64_t)process))
            PUSH(export->processes, process);
        map_put(&seen, (uint64_t)process, 1);
        if (seen.count > PROCESS_LIMIT)
            problem =
                format_string("it has more than the %d processes that cuwhy reads", PROCESS_LIMIT);
    }
    map_free(&seen);
    table_close(&table);
    if (!problem && !export->processes.count)
        problem = format_string("it holds no CUDA calls; %s", nsys.for_work);
    return problem;
}

static char *connect_to_export(nsys_export *export, const char *path)
{
    *export = (nsys_export){0};
    /* The prefix keeps SQLite from taking "file:x" for anything but a name. */
    char *plain = format_string("%s%s", path[0] == '/' ? "" : "./", path);
    int status =
        sqlite3_open_v2(plain, &export->database, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, NULL);
    free(plain);
    if (status)
        return copy_string(sqlite3_errstr(status));
    sqlite3_limit(export->database, SQLITE_LIMIT_LENGTH, PROFILE_TEXT_LIMIT_MIB << 20);
    return NULL;
}

char *nsys_open(nsys_export *export, const char *path)
{
    char *problem = connect_to_export(export, path);
    return problem ? problem : list_processes(export);
}

bool nsys_is_foreign(const char *path)
{
    nsys_export export;
    char *problem = connect_to_export(&export, path);
    bool foreign = lacks_strings(&(export_table){.database = export.database, .problem = &problem});
    nsys_close(&export);
    free(problem);
    return foreign;
}

void nsys_close(nsys_export *export)
{
    sqlite3_close(export->database);
    free(export->processes.items);
}
