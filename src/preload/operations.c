/* CUPTI emits only its newest layouts, but since 12.0 these have grown at the end alone. So the
 * structures of 12.0 read them all. */
#include "preload/operations.h"

#include "preload/cupti_library.h"
#include "preload/gpu_clock.h"
#include "preload/launch.h"
#include "preload/producer.h"
#include "preload/window.h"

#include <stdlib.h>

enum { CUPTI_12_3 = 21, CUPTI_12_4 = 22 };

/* Later than the oldest headers that we build with. */
enum { MODULE_LOADING = 4 << 16, FUNCTION_LOADING = 5 << 16, COMMAND_BUFFER_FULL = 6 << 16 };

typedef struct {
    CUpti_ActivityOverhead base;
    uint32_t correlation, reserved; /* from 12.3 */
    void *details;                  /* from 12.4; ours to free */
} overhead_activity;

static int32_t channel_of(CUpti_ChannelType type, uint32_t id)
{
    if (type == CUPTI_CHANNEL_TYPE_INVALID)
        return -1;
    return (int32_t)((type - CUPTI_CHANNEL_TYPE_COMPUTE) * CHANNELS_PER_TYPE + id);
}

#define COMMON_FIELDS(activity) \
    .start_ns = from_gpu_clock((activity)->start), .end_ns = from_gpu_clock((activity)->end), \
    .graph_node = (activity)->graphNodeId, .correlation = (activity)->correlationId, \
    .device = (int32_t)(activity)->deviceId, .cupti_stream = (activity)->streamId, \
    .channel = channel_of((activity)->channelType, (activity)->channelID)

#define COPY_FIELDS(activity) \
    COMMON_FIELDS(activity), .kind = direction_of((activity)->copyKind), \
                             .bytes = (activity)->bytes, \
                             .source_memory = memory_of((activity)->srcKind), \
                             .destination_memory = memory_of((activity)->dstKind)

static memory_kind memory_of(unsigned kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE:
        return MEMORY_PAGEABLE;
    case CUPTI_ACTIVITY_MEMORY_KIND_PINNED:
        return MEMORY_PINNED;
    case CUPTI_ACTIVITY_MEMORY_KIND_DEVICE:
    case CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC:
        return MEMORY_DEVICE;
    case CUPTI_ACTIVITY_MEMORY_KIND_ARRAY:
        return MEMORY_ARRAY;
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED:
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC:
        return MEMORY_MANAGED;
    default:
        return MEMORY_UNKNOWN;
    }
}

static operation_kind direction_of(unsigned kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
        return OP_UPLOAD;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
        return OP_DOWNLOAD;
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
        return OP_HOST_COPY;
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
        return OP_PEER_COPY;
    default:
        return OP_DEVICE_COPY;
    }
}

static overhead_kind overhead_of(unsigned kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_OVERHEAD_UNKNOWN:
        return OVERHEAD_OTHER;
    case CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER:
        return OVERHEAD_JIT;
    case MODULE_LOADING:
        return OVERHEAD_MODULE_LOAD;
    case FUNCTION_LOADING:
        return OVERHEAD_FUNCTION_LOAD;
    case COMMAND_BUFFER_FULL:
        return OVERHEAD_QUEUE_FULL;
    default:
        return OVERHEAD_PROFILER;
    }
}

static bool send_operation(const operation_record *record)
{
    return is_surely_skipped(record->correlation) || SEND(RECORD_OPERATION, *record);
}

static bool send_kernel(const CUpti_ActivityKernel9 *kernel)
{
    if (is_surely_skipped(kernel->correlationId))
        return true;
    operation_record record = {COMMON_FIELDS(kernel),
                               .kind = OP_KERNEL,
                               .function = function_named(kernel->name),
                               .grid = {kernel->gridX, kernel->gridY, kernel->gridZ},
                               .block = {kernel->blockX, kernel->blockY, kernel->blockZ},
                               .registers = kernel->registersPerThread,
                               .shared_bytes =
                                   kernel->staticSharedMemory + kernel->dynamicSharedMemory,
                               .local_bytes = kernel->localMemoryPerThread};
    return SEND(RECORD_OPERATION, record);
}

static bool send_copy(const CUpti_ActivityMemcpy5 *copy)
{
    operation_record record = {COPY_FIELDS(copy)};
    return send_operation(&record);
}

static bool send_peer_copy(const CUpti_ActivityMemcpyPtoP4 *copy)
{
    operation_record record = {COPY_FIELDS(copy)};
    return send_operation(&record);
}

static bool send_memset(const CUpti_ActivityMemset4 *fill)
{
    operation_record record = {COMMON_FIELDS(fill), .kind = OP_MEMSET, .bytes = fill->bytes,
                               .destination_memory = memory_of(fill->memoryKind)};
    return send_operation(&record);
}

static bool send_overhead(const overhead_activity *overhead)
{
    overhead_record record = {.start_ns = from_gpu_clock(overhead->base.start),
                              .end_ns = from_gpu_clock(overhead->base.end),
                              .kind = overhead_of(overhead->base.overheadKind),
                              .correlation =
                                  cupti.version >= CUPTI_12_3 ? overhead->correlation : 0};
    if (cupti.version >= CUPTI_12_4 && record.kind == OVERHEAD_QUEUE_FULL)
        free(overhead->details);
    return SEND(RECORD_OVERHEAD, record);
}

bool send_activity(const CUpti_Activity *activity)
{
    const void *record = activity;
    switch (activity->kind) {
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        return send_kernel(record);
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        return send_copy(record);
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return send_peer_copy(record);
    case CUPTI_ACTIVITY_KIND_MEMSET:
        return send_memset(record);
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
        return send_overhead(record);
    default:
        return true;
    }
}
