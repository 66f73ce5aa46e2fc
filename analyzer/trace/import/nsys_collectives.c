#include "trace/import/nsys_collectives.h"

#include "trace/import/collectives.h"

#include <fnmatch.h>
#include <string.h>

/* The names are NCCL's, from nvtx_payload_schemas.h. */
typedef enum { COMMUNICATOR, PARENT, RANKS, RANK, BYTES, PEER, FIELD_COUNT } field;

static const struct {
    const char *name;
    size_t width;
} fields[] = {[COMMUNICATOR] = {"NCCL communicator ID", 8},
              [PARENT] = {"Parent NCCL communicator ID", 8},
              [RANKS] = {"No. of ranks", 4},
              [RANK] = {"Rank", 4},
              [BYTES] = {"Message size [bytes]", 8},
              [PEER] = {"Peer rank", 4}};

/* What nsys 2025 and 2026 put before a payload's bytes. */
typedef struct {
    int64_t domain, schema, length, offset;
} payload_header;

static uint64_t layout_key(int64_t domain, int64_t schema, const char *name)
{
    return hash_text(hash_mix(hash_mix(1, (uint64_t)domain), (uint64_t)schema), name);
}

void note_payload_field(map *layouts, int64_t domain, int64_t schema, const char *name,
                        int64_t offset)
{
    map_put(layouts, layout_key(domain, schema, name), (uint64_t)known_or(offset, 0) + 1);
}

static int64_t field_in_bytes(const map *layouts, const nvtx_range *range, field which)
{
    payload_header header;
    if (range->length < sizeof header + fields[which].width)
        return UNKNOWN;
    memcpy(&header, range->bytes, sizeof header);
    uint64_t place = map_get(layouts, layout_key(header.domain, header.schema, fields[which].name));
    if (!place || place - 1 > range->length - sizeof header - fields[which].width)
        return UNKNOWN;
    int64_t value = 0; /* CUDA's hosts are all little-endian */
    memcpy(&value, range->bytes + sizeof header + place - 1, fields[which].width);
    return value;
}

/* The object is flat, and a JSON library would refuse the ids that need all 64 bits. */
static int64_t field_in_json(const char *json, field which)
{
    char *key = format_string("\"%s\":", fields[which].name), *end = NULL;
    const char *found = strstr(json, key);
    const char *digits = found ? found + strlen(key) : "";
    free(key);
    uint64_t value = strtoull(digits, &end, 10);
    return end > digits ? (int64_t)value : UNKNOWN;
}

static bool is_named(const nvtx_range *range, const char *glob)
{
    return !fnmatch(glob, range->name, FNM_EXTMATCH);
}

static void note_membership(draft *d, int64_t hash, const int64_t *values)
{
    draft_communicator *communicator = communicator_with_hash(d, (uint64_t)hash);
    communicator->is_shared |= communicator->rank != UNKNOWN && communicator->rank != values[RANK];
    communicator->size = values[RANKS];
    communicator->rank = values[RANK];
}

/* A split gives the size and rank of its parent. Those of a shrink or a growth are of the old
 * communicator too. */
static void note_communicator(draft *d, const nvtx_range *range, const int64_t *values)
{
    draft_communicator *communicator = communicator_with_hash(d, (uint64_t)values[COMMUNICATOR]);
    communicator->is_shared |= is_named(range, "ncclCommInitAll");
    if (is_named(range, "ncclComm@(Init*|Split|Shrink|Grow)"))
        communicator->created = range->time.start;
    if (is_named(range, "ncclComm@(InitRank*|Destroy|Abort|Revoke)"))
        note_membership(d, values[COMMUNICATOR], values);
    else if (is_named(range, "ncclCommSplit") && known_or(values[PARENT], 0))
        note_membership(d, values[PARENT], values);
}

void add_nccl_range(draft *d, const map *layouts, const nvtx_range *range)
{
    if (!range->name || strncmp(range->name, "nccl", strlen("nccl")) != 0)
        return;
    if (is_named(range, "ncclGroup@(Start|End|SimulateEnd)"))
        add_group_border(d, range->thread, range->time, is_named(range, "*Start"));
    int64_t values[FIELD_COUNT];
    for (field which = 0; which < FIELD_COUNT; which++)
        values[which] =
            range->json ? field_in_json(range->json, which) : field_in_bytes(layouts, range, which);
    /* A communicator that is made without blocking has no id yet when the call returns. */
    if (!known_or(values[COMMUNICATOR], 0))
        return;
    if (is_named(range, "ncclComm*"))
        note_communicator(d, range, values);
    else if (is_named(range, "nccl@(All*|Broadcast|Reduce*|Gather|Scatter|Send|Recv)"))
        add_collective(d, &(collective_request){
                              .function = range->name + strlen("nccl"),
                              .thread = range->thread,
                              .time = range->time,
                              .communicator = communicator_id(
                                  d, communicator_with_hash(d, (uint64_t)values[COMMUNICATOR])),
                              .sequence = UNKNOWN,
                              .peer = values[PEER],
                              .bytes = values[BYTES]});
}

/* Jobs make the communicator of all ranks first. One that another outgrows or contradicts is only
 * of a part of the job. */
int64_t rank_by_communicators(const draft *d, int64_t processes)
{
    const draft_communicator *first = NULL;
    EACH (each, d->communicators)
        if (each->created != UNKNOWN && (!first || each->created < first->created))
            first = each;
    if (!first || first->is_shared || first->size < processes || first->rank < 0)
        return UNKNOWN;
    EACH (each, d->communicators)
        if (each->size > first->size || (each->size == first->size && each->rank != first->rank))
            return UNKNOWN;
    return first->rank;
}
