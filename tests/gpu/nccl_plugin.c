/* A user's profiler plugin for NCCL 2.27 and later. It prints what NCCL tells it. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum { GROUPS_AND_COLLECTIVES = 3, COLLECTIVE = 2 };

static int init(void **context, int *wanted, const char *name, uint64_t hash, int hosts, int size,
                int rank, void *logger)
{
    (void)name, (void)hosts, (void)logger;
    *context = context;
    *wanted = GROUPS_AND_COLLECTIVES;
    dprintf(STDOUT_FILENO, "plugin: %d joins %" PRId64 " %d %d\n", getpid(), (int64_t)hash, size,
            rank);
    return 0;
}

/* A description begins with its type. */
static int start_event(void *context, void **event, const uint8_t *description)
{
    *event = context;
    if (*description == COLLECTIVE)
        dprintf(STDOUT_FILENO, "plugin: %d collective\n", getpid());
    return 0;
}

static int ignore(void *handle)
{
    (void)handle;
    return 0;
}

static int ignore_state(void *event, int state, void *details)
{
    (void)event, (void)state, (void)details;
    return 0;
}

struct {
    const char *name;
    __typeof__(init) *init;
    __typeof__(start_event) *start_event;
    __typeof__(ignore) *stop_event;
    __typeof__(ignore_state) *record_state;
    __typeof__(ignore) *finalize;
} ncclProfiler_v4 = {"test", init, start_event, ignore, ignore_state, ignore};
