#include "trace/import/pytorch.h"

#include "trace/import/finish.h"
#include "trace/import/json_stream.h"
#include "trace/import/pytorch_collectives.h"
#include "trace/import/records.h"

#include <fnmatch.h>
#include <string.h>

/* clang-format off */
#define FIELDS(X) \
    X(NAME, "name") X(CATEGORY, "cat") X(START, "ts") X(DURATION, "dur") X(PID, "pid") \
    X(TID, "tid") X(CORRELATION, "args.correlation") X(DEVICE, "args.device") \
    X(CONTEXT, "args.context") X(STREAM, "args.stream") X(GRID, "args.grid") \
    X(BLOCK, "args.block") X(REGISTERS, "args.registers per thread") \
    X(SHARED, "args.shared memory") X(BYTES, "args.bytes") X(GRAPH_NODE, "args.graph node id") \
    X(AWAITED_STREAM, "args.wait_on_stream") \
    X(AWAITED_RECORD, "args.wait_on_cuda_event_record_corr_id") X(PROCESS_NAME, "args.name") \
    X(CHANNEL, "args.channel") X(CHANNEL_TYPE, "args.channel_type") \
    X(COLLECTIVE, "args.Collective name") X(ELEMENT_TYPE, "args.dtype") \
    X(GROUP_NAME, "args.Process Group Name") X(GROUP_ID, "args.Process Group ID") \
    X(GROUP_RANKS, "args.Process Group Ranks") X(GROUP_SIZE, "args.Group size") \
    X(FIRST_RANK, "args.Global rank start") X(RANK_STRIDE, "args.Global rank stride") \
    X(ELEMENTS_IN, "args.In msg nelems") X(ELEMENTS_OUT, "args.Out msg nelems") \
    X(SEQUENCE, "args.Seq") X(GROUP_RANK, "args.Rank") X(SENDER, "args.Src Rank") \
    X(RECEIVER, "args.Dst Rank") \
    X(RANK, "rank") X(ORDINAL, "id") X(MAJOR, "computeMajor") X(MINOR, "computeMinor") \
    X(SM_COUNT, "numSms") X(SM_THREADS, "maxThreadsPerMultiprocessor") \
    X(SM_REGISTERS, "regsPerMultiprocessor") X(SM_SHARED, "sharedMemPerMultiprocessor")
/* clang-format on */

typedef enum { FIELDS(CUWHY_ENUMERATOR) FIELD_COUNT } field;
static const char *const keys[] = {FIELDS(CUWHY_NAME)};

/* CUPTI's number for the first context's legacy stream. */
enum { FIRST_LEGACY_STREAM = 7, NS_PER_US = 1000 };

static const import_source pytorch = {
    .name = "pytorch",
    .title = "A PyTorch profile",
    .for_work = "profile with ProfilerActivity.CUDA among the activities",
    .for_stacks = "profile with ProfilerActivity.CPU and with_stack=True",
    .for_waits = "enable_cuda_sync_events=True records more",
    .for_collectives = "profile with ProfilerActivity.CPU too, in PyTorch 2.2 or later"};

typedef struct {
    draft *d;
    const json_field *fields;
    const char *name;
    interval time;
    int64_t rank;
    bool saw_events, saw_cuda, named_program;
    char *foreign_call; /* the first that is not CUDA's */
} reader;

static int64_t number(const reader *r, field which)
{
    return field_number(&r->fields[which], 1);
}

static int64_t thread_of(const reader *r)
{
    return thread_id(r->d, number(r, TID));
}

static int64_t context_of(const reader *r)
{
    return context_id(r->d, number(r, DEVICE), number(r, CONTEXT));
}

static bool fits(const char *glob, const char *text)
{
    return !fnmatch(glob, text, FNM_EXTMATCH);
}

/* PyTorch files the calls of AMD's HIP under cuda_runtime too. It writes INVALID for a call of CUDA
 * that is newer than itself. */
static void read_call(reader *r)
{
    bool is_cuda = fits("?(__)cu*", r->name);
    r->saw_cuda |= is_cuda;
    if (!is_cuda && !r->foreign_call && strcmp(r->name, "INVALID") != 0)
        r->foreign_call = copy_string(r->name);
    if (!r->d->calls)
        set_meta_number(r->d, "pid", number(r, PID));
    add_call(r->d, thread_of(r), api_id(r->d, r->name), r->time, number(r, CORRELATION), UNKNOWN,
             0);
}

/* CUPTI's types count from 1, and 0 means that it does not know the channel. */
static int64_t channel_of(const reader *r)
{
    int64_t type = number(r, CHANNEL_TYPE), id = number(r, CHANNEL);
    bool known = type > 0 && type < CHANNELS_PER_TYPE && id >= 0 && id < CHANNELS_PER_TYPE;
    return known ? (type - 1) * CHANNELS_PER_TYPE + id : UNKNOWN;
}

static gpu_work work_of(const reader *r, operation_kind kind)
{
    return (gpu_work){.kind = kind,
                      /* Kineto has written a start of 0 for records that CUPTI left empty. */
                      .time = r->time.start ? r->time : (interval){0},
                      .correlation = number(r, CORRELATION),
                      .stream = stream_id(r->d, number(r, STREAM), context_of(r)),
                      .bytes = number(r, BYTES),
                      .channel = channel_of(r),
                      .graph_node = known_or(number(r, GRAPH_NODE), 0)};
}

static void read_kernel(reader *r)
{
    launch_shape shape = {.registers = number(r, REGISTERS),
                          .shared_bytes = number(r, SHARED),
                          .local_bytes = UNKNOWN};
    for (size_t i = 0; i < COUNT_OF(shape.grid); i++) {
        shape.grid[i] = i < r->fields[GRID].list_length ? r->fields[GRID].list[i] : UNKNOWN;
        shape.block[i] = i < r->fields[BLOCK].list_length ? r->fields[BLOCK].list[i] : UNKNOWN;
    }
    gpu_work work = work_of(r, OP_KERNEL);
    work.function = function_id(r->d, r->name);
    work.shape = shape_id(r->d, work.function, &shape);
    add_work(r->d, &work);
}

/* The names are like "Memcpy HtoD (Pageable -> Device)" and "Memset (Device)". */
static void read_copy(reader *r)
{
    const char *direction = strchr(r->name, ' ');
    const char *source = strchr(r->name, '(');
    const char *destination = strstr(r->name, "-> ");
    gpu_work work = work_of(r, copy_named(direction ? direction + 1 : NULL));
    work.source = memory_named(source ? source + 1 : NULL);
    work.destination = memory_named(destination ? destination + strlen("-> ") : NULL);
    add_work(r->d, &work);
}

static void read_memset(reader *r)
{
    const char *destination = strchr(r->name, '(');
    gpu_work work = work_of(r, OP_MEMSET);
    work.destination = memory_named(destination ? destination + 1 : NULL);
    add_work(r->d, &work);
}

/* A profile gives no stream or event for cudaEventRecord. The wait for the event names the
 * recording call and its stream, so the arguments of both calls are taken from it. */
static void read_sync(reader *r)
{
    draft *d = r->d;
    int64_t record = number(r, AWAITED_RECORD);
    int64_t context = context_of(r);
    bool has_stream = !strncmp(r->name, "Stream", strlen("Stream"));
    add_arguments(d, number(r, CORRELATION), context,
                  has_stream ? stream_id(d, number(r, STREAM), context) : 0, record);
    if (record > 0)
        add_arguments(d, record, 0, stream_id(d, number(r, AWAITED_STREAM), 0), record);
}

static void read_overhead(reader *r)
{
    add_overhead(r->d, r->name, number(r, TID) > 0 ? thread_of(r) : 0, r->time,
                 number(r, CORRELATION));
}

static void read_annotation(reader *r)
{
    add_range(r->d, r->name, thread_of(r), r->time);
}

static void read_collective(reader *r)
{
    const json_field *f = r->fields;
    add_param_comms(
        r->d, thread_of(r), r->time,
        &(param_comms){.name = field_text(&f[COLLECTIVE]),
                       .element_type = field_text(&f[ELEMENT_TYPE]),
                       .group_name = field_text(&f[f[GROUP_NAME].present ? GROUP_NAME : GROUP_ID]),
                       .group_ranks = field_text(&f[GROUP_RANKS]),
                       .group_size = number(r, GROUP_SIZE),
                       .first_rank = number(r, FIRST_RANK),
                       .rank_stride = number(r, RANK_STRIDE),
                       .elements_in = number(r, ELEMENTS_IN),
                       .elements_out = number(r, ELEMENTS_OUT),
                       .sequence = number(r, SEQUENCE),
                       .rank = number(r, GROUP_RANK),
                       .peer = known_or(number(r, SENDER), number(r, RECEIVER))});
}

/* An operator has no file or address. It is given a made-up module under torch/, so that each
 * operator is a site of its own and counts as the library's code. */
static void read_operator(reader *r)
{
    if (r->fields[COLLECTIVE].present)
        read_collective(r);
    bool is_aten = !strncmp(r->name, "aten::", strlen("aten::"));
    char *module = format_string(".../site-packages/torch/%s", r->name);
    add_scope(r->d, is_aten ? ROW_OPERATOR : ROW_SCOPE, thread_of(r), r->time,
              native_frame_id(r->d, r->name, module, UNKNOWN));
    free(module);
}

/* The profiler cuts the folders of sys.path off file names, so a library's files look like the
 * user's. For well-known libraries, this returns a folder to put back in front. */
static const char *lost_folder(const char *file)
{
    static const char *const packages[] = {
        "torch/*",      "torchvision/*", "torchaudio/*", "transformers/*",      "diffusers/*",
        "accelerate/*", "deepspeed/*",   "lightning/*",  "pytorch_lightning/*", "triton/*",
        "numpy/*",      "cupy/*",        "tqdm/*",       "typing_extensions.py"};
    static const char *const standard[] = {"threading.py", "contextlib.py",     "functools.py",
                                           "runpy.py",     "multiprocessing/*", "concurrent/*",
                                           "asyncio/*",    "queue.py",          "copy.py",
                                           "enum.py",      "typing.py"};
    for (size_t i = 0; i < COUNT_OF(packages); i++)
        if (fits(packages[i], file))
            return ".../site-packages/";
    for (size_t i = 0; i < COUNT_OF(standard); i++)
        if (fits(standard[i], file))
            return ".../lib/python3/";
    return "";
}

/* "train.py(12): step". Built-in functions and modules have other names, and no place. */
static void read_python_function(reader *r)
{
    const char *close = strstr(r->name, "): ");
    const char *open = close ? memrchr(r->name, '(', (size_t)(close - r->name)) : NULL;
    if (!open)
        return;
    char *written = checked(strndup(r->name, (size_t)(open - r->name)));
    char *file = format_string("%s%s", lost_folder(written), written);
    add_scope(r->d, ROW_SCOPE, thread_of(r), r->time,
              python_frame_id(r->d, close + strlen("): "), file, strtoll(open + 1, NULL, 10)));
    free(file);
    free(written);
}

/* The capitalised names are those of PyTorch 1. */
static const struct {
    const char *category;
    void (*read)(reader *);
} categories[] = {{"cuda_runtime", read_call},
                  {"cuda_driver", read_call},
                  {"Runtime", read_call},
                  {"kernel", read_kernel},
                  {"Kernel", read_kernel},
                  {"gpu_memcpy", read_copy},
                  {"Memcpy", read_copy},
                  {"gpu_memset", read_memset},
                  {"Memset", read_memset},
                  {"cpu_op", read_operator},
                  {"Operator", read_operator},
                  {"python_function", read_python_function},
                  {"cuda_sync", read_sync},
                  {"overhead", read_overhead},
                  {"user_annotation", read_annotation}};

static void read_event(reader *r)
{
    const char *category = field_text(&r->fields[CATEGORY]);
    r->saw_events = true;
    if (r->name && !r->named_program && !strcmp(r->name, "process_name")) {
        set_meta_text(r->d, "program", field_text(&r->fields[PROCESS_NAME]));
        r->named_program = true;
    }
    for (size_t i = 0; category && r->name && i < COUNT_OF(categories); i++) {
        if (strcmp(category, categories[i].category) != 0)
            continue;
        int64_t start = field_number(&r->fields[START], NS_PER_US);
        int64_t duration = field_number(&r->fields[DURATION], NS_PER_US);
        if (start == UNKNOWN || (duration == UNKNOWN && r->fields[DURATION].present)) {
            draft_fail(r->d, "the file is corrupt (a %s event has an impossible time)", category);
        } else if (duration != UNKNOWN) {
            r->time = (interval){start, start + MAX(duration, -1)};
            categories[i].read(r);
        }
    }
}

static void take(void *state, const char *section, const json_field *fields)
{
    reader *r = state;
    r->fields = fields;
    r->name = field_text(&fields[NAME]);
    if (!strcmp(section, "traceEvents"))
        read_event(r);
    else if (!strcmp(section, "deviceProperties"))
        add_device(r->d,
                   &(device_limits){r->name, number(r, ORDINAL), number(r, MAJOR), number(r, MINOR),
                                    number(r, SM_COUNT), number(r, SM_THREADS), UNKNOWN,
                                    number(r, SM_REGISTERS), number(r, SM_SHARED), UNKNOWN});
    else if (!strcmp(section, "distributedInfo"))
        r->rank = number(r, RANK);
    else if (!strcmp(section, "baseTimeNanoseconds"))
        r->d->clock_zero = known_or(number(r, NAME), 0);
    else if (!strcmp(section, "host_name"))
        set_meta_text(r->d, "host", r->name);
}

void import_pytorch(draft *d, input *in)
{
    reader r = {.d = d, .rank = UNKNOWN};
    set_meta_text(d, "program", "python");
    stream_json(d, in, &(json_request){keys, FIELD_COUNT, take, &r});
    if (!r.saw_events)
        draft_fail(d, "not a PyTorch profile (JSON without traceEvents)");
    if (r.foreign_call && !r.saw_cuda)
        draft_fail(
            d,
            "it is a profile of %s (with calls such as %.40s), and cuwhy knows only CUDA's rules",
            fits("*hip*", r.foreign_call) ? "an AMD GPU" : "another kind of device",
            r.foreign_call);
    free(r.foreign_call);
    EACH (stream, d->streams)
        stream->kind = stream->cupti_id == FIRST_LEGACY_STREAM ? STREAM_LEGACY : STREAM_UNKNOWN;
    set_meta_number(d, "rank", r.rank);
    place_in_groups(d, r.rank);
    finish_draft(d, &pytorch);
}
