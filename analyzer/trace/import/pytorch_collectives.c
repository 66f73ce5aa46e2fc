#include "trace/import/pytorch_collectives.h"

#include "trace/import/collectives.h"

#include <fnmatch.h>

typedef enum { OF_ITSELF, OF_ROOT, OF_PEER } rank_meaning;

typedef struct {
    const char *glob, *function;
    rank_meaning rank;
    bool sizes_may_differ; /* between the ranks */
} operation_row;

/* The first that fits is used. The operator also marks what is no request, such as "wait". */
static const operation_row operations[] = {{"*all?(_)reduce*", "AllReduce", OF_ITSELF, false},
                                           {"barrier", "AllReduce", OF_ITSELF, true},
                                           {"*all?(_)gather*", "AllGather", OF_ITSELF, false},
                                           {"*reduce_scatter*", "ReduceScatter", OF_ITSELF, false},
                                           {"all?(_)to?(_)all*", "AlltoAll", OF_ITSELF, true},
                                           {"?(_)broadcast*", "Broadcast", OF_ROOT, false},
                                           {"?(_)reduce*", "Reduce", OF_ROOT, false},
                                           {"gather", "Gather", OF_ROOT, false},
                                           {"scatter", "Scatter", OF_ROOT, false},
                                           {"send", "Send", OF_PEER, false},
                                           {"recv", "Recv", OF_PEER, false}};

static const struct {
    const char *glob;
    int64_t bytes;
} element_types[] = {{"@(Byte|Char|Bool|Float8_*|Float4_*)", 1},
                     {"@(Half|BFloat16|Short|UInt16)", 2},
                     {"@(Float|Int|UInt32|ComplexHalf)", 4},
                     {"@(Double|Long|UInt64|ComplexFloat)", 8},
                     {"ComplexDouble", 16}};

static bool fits(const char *glob, const char *text)
{
    return text && !fnmatch(glob, text, FNM_EXTMATCH);
}

/* NCCL's size of a message is one rank's part, which is the smaller side of a gather or scatter. */
static int64_t bytes_of(const param_comms *comms)
{
    int64_t elements = MIN(comms->elements_in, comms->elements_out), bytes = 0;
    for (size_t i = 0; elements >= 0 && i < COUNT_OF(element_types); i++)
        if (fits(element_types[i].glob, comms->element_type))
            return __builtin_mul_overflow(elements, element_types[i].bytes, &bytes) ? UNKNOWN
                                                                                    : bytes;
    return UNKNOWN;
}

static int64_t rank_in_group(const draft_communicator *group, int64_t rank_in_job)
{
    bool is_member = group->first_rank >= 0 && group->rank_stride > 0 &&
                     rank_in_job >= group->first_rank &&
                     (rank_in_job - group->first_rank) % group->rank_stride == 0;
    return is_member ? (rank_in_job - group->first_rank) / group->rank_stride : UNKNOWN;
}

/* The groups that one split makes can share a name, so their ranks count too. */
static draft_communicator *group_of(draft *d, const param_comms *comms)
{
    uint64_t hash = hash_text(hash_text(1, comms->group_name), comms->group_ranks);
    hash = hash_mix(hash_mix(hash, (uint64_t)comms->first_rank), (uint64_t)comms->rank_stride);
    draft_communicator *group =
        communicator_with_hash(d, hash_mix(hash, (uint64_t)comms->group_size));
    group->size = comms->group_size;
    group->first_rank = comms->first_rank;
    group->rank_stride = comms->rank_stride;
    return group;
}

/* PyTorch numbers a process's sends and receives in one series, whoever the peer is, so those
 * numbers do not pair them. */
void add_param_comms(draft *d, int64_t thread, interval time, const param_comms *comms)
{
    const operation_row *row = operations, *end = operations + COUNT_OF(operations);
    while (row < end && !fits(row->glob, comms->name))
        row++;
    if (row == end || comms->group_size < 1)
        return;
    draft_communicator *group = group_of(d, comms);
    if (row->rank == OF_ITSELF)
        group->rank = known_or(comms->rank, group->rank);
    bool has_peer = row->rank == OF_PEER;
    add_collective(
        d,
        &(collective_request){
            .function = row->function,
            .thread = thread,
            .time = time,
            .communicator = communicator_id(d, group),
            .sequence = comms->sequence > 0 ? comms->sequence - 1 : UNKNOWN,
            .peer = has_peer ? known_or(rank_in_group(group, comms->peer), comms->rank) : UNKNOWN,
            .bytes = row->sizes_may_differ ? UNKNOWN : bytes_of(comms),
            .may_be_grouped = has_peer});
}

void place_in_groups(draft *d, int64_t rank)
{
    EACH (group, d->communicators)
        group->rank = known_or(rank_in_group(group, rank), group->rank);
}
