/* The lock needs no care at a fork: a child of a process that has started CUDA cannot use NCCL. */
#include "preload/communicators.h"

#include "preload/producer.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* A higher peer is a wrong argument, which NCCL rejects after it has begun its range. */
enum { MOST_RANKS = 1 << 20 };

typedef struct communicator {
    struct communicator *next;
    uint64_t hash;
    uint32_t key;
    membership member;
    int joins;      /* by this process, as far as they could be told by their hash */
    bool is_shared; /* by several ranks of this process, whose calls look alike */
    bool is_sent;
    int64_t collectives;
    int64_t (*by_peer)[2]; /* by call_series */
    size_t peer_count;
} communicator;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static communicator *live; /* the latest to be used comes first */
static uint32_t last_key;
static _Atomic int first_device = -1;
static _Atomic bool has_several_devices, has_stopped;

/* Those that were joined without a hash. Which of them a new hash belongs to cannot be told, so
 * only what they all agree on is known. */
static struct {
    int count;
    membership member;
} nameless;

static void send_communicator(communicator *c)
{
    communicator_record record = {.hash = c->hash,
                                  .key = c->key,
                                  .size = c->member.size,
                                  .rank = c->is_shared ? -1 : c->member.rank,
                                  .is_shared = c->is_shared};
    c->is_sent = is_recording() && SEND(RECORD_COMMUNICATOR, record);
}

static communicator *find(uint64_t hash)
{
    communicator **link = &live;
    while (*link && (*link)->hash != hash)
        link = &(*link)->next;
    communicator *c = *link;
    if (c) {
        *link = c->next;
        c->next = live;
        live = c;
    }
    return c;
}

static communicator *add(uint64_t hash, membership member)
{
    communicator *c = malloc(sizeof *c);
    if (!c) {
        stop_numbering();
        return NULL;
    }
    *c = (communicator){.next = live, .hash = hash, .key = ++last_key, .member = member};
    return live = c;
}

/* A communicator has at most one rank on each device. */
static communicator *add_nameless(uint64_t hash)
{
    communicator *c = add(hash, nameless.count ? nameless.member : UNKNOWN_MEMBERSHIP);
    nameless.count -= nameless.count > 0;
    if (c)
        c->is_shared = has_several_devices;
    return c;
}

void note_nccl_device(int device)
{
    int first = -1;
    if (!atomic_compare_exchange_strong(&first_device, &first, device) && first != device)
        has_several_devices = true;
}

void stop_numbering(void)
{
    has_stopped = true;
}

static void join_nameless(membership member)
{
    if (!nameless.count++)
        nameless.member = member;
    if (nameless.member.size != member.size)
        nameless.member.size = UNKNOWN_MEMBERSHIP.size;
    if (nameless.member.rank != member.rank)
        nameless.member.rank = UNKNOWN_MEMBERSHIP.rank;
}

static void join_named(uint64_t hash, membership member)
{
    communicator *c = find(hash);
    if (!c && !(c = add(hash, member)))
        return;
    c->is_shared |= c->joins++ > 0;
    if (c->is_shared)
        has_several_devices = true;
    send_communicator(c);
}

void join_communicator(uint64_t hash, membership member)
{
    pthread_mutex_lock(&lock);
    if (hash)
        join_named(hash, member);
    else
        join_nameless(member);
    pthread_mutex_unlock(&lock);
}

void leave_communicator(uint64_t hash, membership member)
{
    pthread_mutex_lock(&lock);
    communicator *c = find(hash);
    /* With several devices, this may be the second rank to leave one that is already forgotten. */
    if (!c && hash && !has_several_devices)
        c = add_nameless(hash);
    if (c) {
        c->member = member;
        send_communicator(c);
        live = c->next;
        free(c->by_peer);
        free(c);
    }
    pthread_mutex_unlock(&lock);
}

static int64_t *count_of(communicator *c, call_series series, int32_t peer)
{
    if (series == SERIES_COLLECTIVES)
        return &c->collectives;
    if (peer < 0 || peer >= MOST_RANKS)
        return NULL;
    if ((size_t)peer >= c->peer_count) {
        size_t count = 2 * (size_t)peer + 1;
        int64_t(*grown)[2] = realloc(c->by_peer, count * sizeof *grown);
        if (!grown) {
            stop_numbering();
            return NULL;
        }
        memset(grown + c->peer_count, 0, (count - c->peer_count) * sizeof *grown);
        c->by_peer = grown;
        c->peer_count = count;
    }
    return &c->by_peer[peer][series];
}

void count_in_communicator(uint64_t hash, call_series series, collective_record *record)
{
    pthread_mutex_lock(&lock);
    communicator *c = find(hash);
    if (c || (c = add_nameless(hash))) {
        if (!c->is_sent)
            send_communicator(c);
        int64_t *count = c->is_shared || has_stopped ? NULL : count_of(c, series, record->peer);
        record->sequence = count ? (*count)++ : -1;
        record->communicator = c->is_sent ? c->key : 0;
    }
    pthread_mutex_unlock(&lock);
}
