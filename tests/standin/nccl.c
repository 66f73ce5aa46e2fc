#include "standin/nccl.h"

#ifdef NVTX3EXT_CBID_nvtxRangePopPayload
#include "standin/image.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_IN_GROUP = 8, MOST_THREADS = 8, FIRST_SCHEMA = 1 << 24 };

typedef struct {
    uint64_t hash;
    int size, rank, device;
} member_payload;

typedef struct {
    uint64_t hash;
    size_t bytes;
    int last; /* a reduction's operator, or a peer */
} call_payload;

typedef struct {
    int count;
    struct {
        const nccl_communicator *communicator;
        CUstream stream;
    } items[MOST_IN_GROUP]; /* by ascending hash */
} launch_list;

#define ENTRY(payload, member, kind, text) \
    { \
        .type = NVTX_PAYLOAD_ENTRY_TYPE_##kind, .name = (text), \
        .offset = offsetof(payload, member) \
    }
#define HASH_ENTRY ENTRY(call_payload, hash, UINT64, "NCCL communicator ID")
#define BYTES_ENTRY ENTRY(call_payload, bytes, SIZE, "Message size [bytes]")

enum { MEMBER, ALL_MEMBERS, COLLECTIVE, POINT_TO_POINT, OLD_COLLECTIVE };
static const struct {
    size_t bytes, count;
    nvtxPayloadSchemaEntry_t entries[4];
} schemas[] = {
    [MEMBER] = {sizeof(member_payload),
                4,
                {HASH_ENTRY, ENTRY(member_payload, size, INT, "No. of ranks"),
                 ENTRY(member_payload, rank, INT, "Rank"),
                 ENTRY(member_payload, device, INT, "CUDA device")}},
    [ALL_MEMBERS] = {16, 2, {HASH_ENTRY, ENTRY(member_payload, size, INT, "No. of devices")}},
    [COLLECTIVE] = {sizeof(call_payload),
                    3,
                    {HASH_ENTRY, BYTES_ENTRY, ENTRY(call_payload, last, INT, "Root")}},
    [POINT_TO_POINT] = {sizeof(call_payload),
                        3,
                        {HASH_ENTRY, BYTES_ENTRY, ENTRY(call_payload, last, INT, "Peer rank")}},
    [OLD_COLLECTIVE] = {sizeof(size_t),
                        1,
                        {{.type = NVTX_PAYLOAD_ENTRY_TYPE_SIZE, .name = "Message size [bytes]"}}},
};

static const image_kernel image[] = {
    {"_Z17ncclDevKernel_Any", 96, 0, 0, {{0, 0}}}, {"_Z13oneRankReduce", 32, 0, 0, {{0, 0}}}, {0}};

static nvtxDomainHandle_t domain;
static CUcontext own_context;
static CUfunction kernel, one_rank_kernel;
static pthread_t threads[MOST_THREADS];
static int thread_count;
static _Thread_local int group_depth;
static _Thread_local launch_list pending;

void standin_nccl_start(CUcontext context)
{
    CUmodule module;
    own_context = context;
    cuModuleLoadData(&module, image);
    cuModuleGetFunction(&kernel, module, image[0].symbol);
    cuModuleGetFunction(&one_rank_kernel, module, image[1].symbol);
    domain = nvtxDomainCreateA("NCCL");
}

static nvtxPayloadData_t payload_of(int schema, const void *data)
{
    nvtxPayloadSchemaAttr_t attributes = {.type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC,
                                          .entries = schemas[schema].entries,
                                          .numEntries = schemas[schema].count,
                                          .payloadStaticSize = schemas[schema].bytes,
                                          .schemaId = FIRST_SCHEMA + schema};
    nvtxPayloadSchemaRegister(domain, &attributes);
    return (nvtxPayloadData_t){attributes.schemaId, attributes.payloadStaticSize, data};
}

static void push(const char *function, const nvtxPayloadData_t *payload)
{
    nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .payloadType = payload ? NVTX_PAYLOAD_TYPE_EXT : 0,
                                   .reserved0 = payload != NULL,
                                   .payload.ullValue = (uintptr_t)payload,
                                   .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                   .message.registered =
                                       nvtxDomainRegisterStringA(domain, function)};
    nvtxDomainRangePushEx(domain, &event);
}

static void range_ending_with(const char *function, int schema, member_payload member)
{
    push(function, NULL);
    nvtxPayloadData_t payload = payload_of(schema, &member);
    nvtxRangePopPayload(domain, &payload, 1);
}

/* The hash is worked out by a job, which has not run yet in these two cases. */
void ncclCommInitRankConfig(const nccl_communicator *c)
{
    uint64_t hash = group_depth || c->is_non_blocking ? 0 : c->hash;
    range_ending_with(__func__, MEMBER, (member_payload){hash, c->size, c->rank, c->device});
}

void ncclCommInitAll(const nccl_communicator *first)
{
    range_ending_with(__func__, ALL_MEMBERS, (member_payload){first->hash, first->size, 0, 0});
}

void ncclCommSplit(void)
{
    push(__func__, NULL);
    nvtxDomainRangePop(domain);
}

void ncclCommDestroy(const nccl_communicator *c)
{
    member_payload member = {c->hash, c->size, c->rank, c->device};
    nvtxPayloadData_t payload = payload_of(MEMBER, &member);
    push(__func__, &payload);
    nvtxDomainRangePop(domain);
}

void ncclCommAbort(const nccl_communicator *c)
{
    range_ending_with(__func__, MEMBER, (member_payload){c->hash, c->size, c->rank, c->device});
}

static void *launch_all(void *data)
{
    launch_list *list = data;
    cuCtxSetCurrent(own_context);
    for (int i = 0; i < list->count; i++) {
        const nccl_communicator *c = list->items[i].communicator;
        if (c->before_launch)
            c->before_launch(NULL);
        for (int plan = 0; plan <= c->extra_kernels; plan++)
            cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, list->items[i].stream, NULL, NULL);
    }
    free(list);
    return NULL;
}

static void end_group(void)
{
    if (--group_depth || !pending.count)
        return;
    launch_list *list = malloc(sizeof *list);
    if (!list || thread_count == MOST_THREADS)
        abort();
    *list = pending;
    pending.count = 0;
    if (list->items[0].communicator->is_non_blocking)
        pthread_create(&threads[thread_count++], NULL, launch_all, list);
    else
        launch_all(list);
}

void standin_nccl_wait(void)
{
    while (thread_count)
        pthread_join(threads[--thread_count], NULL);
}

void ncclGroupStart(void)
{
    push(__func__, NULL);
    group_depth++;
    nvtxDomainRangePop(domain);
}

void ncclGroupEnd(void)
{
    push(__func__, NULL);
    end_group();
    nvtxDomainRangePop(domain);
}

void ncclGroupSimulateEnd(void)
{
    push(__func__, NULL);
    pending.count = 0;
    end_group();
    nvtxDomainRangePop(domain);
}

static void join_group(const nccl_communicator *c, CUstream stream)
{
    int place = 0;
    while (place < pending.count && pending.items[place].communicator->hash < c->hash)
        place++;
    if (place < pending.count && pending.items[place].communicator == c)
        return;
    memmove(pending.items + place + 1, pending.items + place,
            (size_t)(pending.count++ - place) * sizeof *pending.items);
    pending.items[place].communicator = c;
    pending.items[place].stream = stream;
}

static void enqueue(const char *function, int schema, const nccl_communicator *c, call_payload call,
                    CUstream stream)
{
    const char *version = getenv("STANDIN_NCCL");
    nvtxPayloadData_t payload = version && !strcmp(version, "2.24")
                                    ? payload_of(OLD_COLLECTIVE, &call.bytes)
                                    : payload_of(schema, &call);
    push(function, &payload);
    group_depth++;
    if (schema == POINT_TO_POINT || (call.bytes && c->size > 1))
        join_group(c, stream);
    else if (call.bytes)
        cuLaunchKernel(one_rank_kernel, 1, 1, 1, 32, 1, 1, 0, stream, NULL, NULL);
    end_group();
    nvtxDomainRangePop(domain);
}

void ncclAllReduce(const nccl_communicator *c, size_t bytes, CUstream stream)
{
    enqueue(__func__, COLLECTIVE, c, (call_payload){c->hash, bytes, 1}, stream);
}

void ncclAllGather(const nccl_communicator *c, size_t bytes, CUstream stream)
{
    enqueue(__func__, COLLECTIVE, c, (call_payload){c->hash, bytes, 0}, stream);
}

void ncclSend(const nccl_communicator *c, size_t bytes, int peer, CUstream stream)
{
    enqueue(__func__, POINT_TO_POINT, c, (call_payload){c->hash, bytes, peer}, stream);
}

void ncclRecv(const nccl_communicator *c, size_t bytes, int peer, CUstream stream)
{
    enqueue(__func__, POINT_TO_POINT, c, (call_payload){c->hash, bytes, peer}, stream);
}
#endif
