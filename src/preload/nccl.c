#include "preload/nccl.h"

#include "preload/basics.h"
#include "preload/communicators.h"
#include "preload/producer.h"
#include "preload/stack.h"
#include "preload/threads.h"
#include "preload/window.h"

#include <errno.h>
#include <string.h>

typedef enum {
    ROLE_NONE,
    ROLE_COLLECTIVE,
    ROLE_SEND,
    ROLE_RECEIVE,
    ROLE_GROUP_START,
    ROLE_GROUP_END,
    ROLE_SIMULATED_END,
    ROLE_INIT,
    ROLE_INIT_ALL,
    ROLE_SPLIT,
    ROLE_RESIZE,
    ROLE_DESTROY,
    ROLE_ABORT
} call_role;

/* The most frequent come first. */
static const struct {
    const char *function;
    call_role role;
} roles[] = {
    {"GroupStart", ROLE_GROUP_START},
    {"GroupEnd", ROLE_GROUP_END},
    {"AllReduce", ROLE_COLLECTIVE},
    {"Send", ROLE_SEND},
    {"Recv", ROLE_RECEIVE},
    {"AllGather", ROLE_COLLECTIVE},
    {"ReduceScatter", ROLE_COLLECTIVE},
    {"Broadcast", ROLE_COLLECTIVE},
    {"Reduce", ROLE_COLLECTIVE},
    {"AlltoAll", ROLE_COLLECTIVE},
    {"Gather", ROLE_COLLECTIVE},
    {"Scatter", ROLE_COLLECTIVE},
    {"GroupSimulateEnd", ROLE_SIMULATED_END},
    {"CommInitRank", ROLE_INIT},
    {"CommInitRankConfig", ROLE_INIT},
    {"CommInitRankScalable", ROLE_INIT},
    {"CommInitAll", ROLE_INIT_ALL},
    {"CommSplit", ROLE_SPLIT},
    {"CommShrink", ROLE_RESIZE},
    {"CommGrow", ROLE_RESIZE},
    {"CommDestroy", ROLE_DESTROY},
    {"CommAbort", ROLE_ABORT},
};

static THREAD_LOCAL struct {
    uint32_t group, asked;       /* the latest group's number, and how many rows it has */
    uint16_t group_depth, depth; /* of ncclGroupStart, and of NCCL's ranges */
    uint8_t outermost;           /* the call_role of the outermost range */
} thread;

static call_role role_of(const char *function)
{
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (!strcmp(function, roles[i].function))
            return roles[i].role;
    return ROLE_NONE;
}

static int64_t value_or(const nccl_payload *payload, nccl_field field, int64_t otherwise)
{
    return payload->has[field] ? payload->values[field] : otherwise;
}

static uint64_t hash_in(const nccl_payload *payload)
{
    return (uint64_t)value_or(payload, NCCL_HASH, 0);
}

static membership membership_in(const nccl_payload *payload)
{
    return (membership){.size = (int32_t)value_or(payload, NCCL_SIZE, 0),
                        .rank = (int32_t)value_or(payload, NCCL_RANK, -1)};
}

/* If a process has two copies of NCCL, the old one has the last word. */
static void report_support(bool has_hashes)
{
    static _Atomic bool said[2];
    if (!said[has_hashes] && !said[false] && is_recording() &&
        !atomic_exchange(&said[has_hashes], true))
        send_meta_text("collectives",
                       has_hashes ? "on" : "off: NCCL before 2.25 does not name communicators");
}

static void begin_group(void)
{
    thread.group++;
    thread.asked = 0;
}

static void ask(const char *function, call_role role, const nccl_payload *payload)
{
    report_support(payload->has[NCCL_HASH]);
    if (!hash_in(payload))
        return;
    if (!thread.group_depth)
        begin_group();
    collective_record record = {.time_ns = now_ns(),
                                .bytes = value_or(payload, NCCL_BYTES, -1),
                                .peer = (int32_t)value_or(payload, NCCL_PEER, -1),
                                .group = thread.group,
                                .position = thread.asked++};
    count_in_communicator(hash_in(payload),
                          role == ROLE_SEND      ? SERIES_SENDS
                          : role == ROLE_RECEIVE ? SERIES_RECEIVES
                                                 : SERIES_COLLECTIVES,
                          &record);
    follow_clock();
    /* A capture is recorded outside the windows too, since its graph may run inside one. */
    if (!record.communicator || !(window_is_open() || (is_recording() && any_capture_is_open())))
        return;
    record.thread = this_thread();
    record.stack = current_stack(function);
    send_with_text(RECORD_COLLECTIVE, &record, offsetof(collective_record, function), function);
}

void nccl_call_begins(const char *function, const nccl_payload *payload)
{
    int saved_errno = errno;
    const size_t prefix = strlen("nccl");
    call_role role = strncmp(function, "nccl", prefix) ? ROLE_NONE : role_of(function + prefix);
    if (!thread.depth++)
        thread.outermost = role;
    if (role == ROLE_COLLECTIVE || role == ROLE_SEND || role == ROLE_RECEIVE)
        ask(function + prefix, role, payload);
    else if (role == ROLE_GROUP_START && !thread.group_depth++)
        begin_group();
    else if ((role == ROLE_GROUP_END || role == ROLE_SIMULATED_END) && thread.group_depth)
        thread.group_depth--;
    else if (role == ROLE_DESTROY)
        leave_communicator(hash_in(payload), membership_in(payload));
    /* What was simulated has been counted, and the other ranks need not have done the same. */
    if (role == ROLE_SIMULATED_END)
        stop_numbering();
    errno = saved_errno;
}

/* A call that fails has no payload. Nor has a split before 2.29, and the size and rank in a later
 * one's are the parent's. */
void nccl_call_ends(const nccl_payload *payload)
{
    if (!thread.depth || --thread.depth)
        return;
    int saved_errno = errno;
    if (thread.outermost == ROLE_INIT && payload->has[NCCL_HASH]) {
        note_nccl_device((int)value_or(payload, NCCL_DEVICE, 0));
        join_communicator(hash_in(payload), membership_in(payload));
    } else if (thread.outermost == ROLE_INIT_ALL && hash_in(payload)) {
        int32_t size = (int32_t)value_or(payload, NCCL_DEVICE_COUNT, 0);
        for (int32_t rank = 0; rank < size; rank++)
            join_communicator(hash_in(payload), (membership){size, rank});
    } else if (thread.outermost == ROLE_SPLIT || thread.outermost == ROLE_RESIZE) {
        join_communicator(thread.outermost == ROLE_SPLIT ? hash_in(payload) : 0,
                          UNKNOWN_MEMBERSHIP);
    } else if (thread.outermost == ROLE_ABORT) {
        leave_communicator(hash_in(payload), membership_in(payload));
    }
    errno = saved_errno;
}
