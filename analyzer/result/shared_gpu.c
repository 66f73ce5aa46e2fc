#include "result/shared_gpu.h"

#include <inttypes.h>
#include <string.h>

static bool is_same_process(const process_result *a, const process_result *b)
{
    return a->pid == b->pid &&
           (a->host && b->host ? !strcmp(a->host, b->host) : a->host == b->host);
}

static bool ran_together(const process_result *a, const process_result *b)
{
    return a->from_ns < b->to_ns && b->from_ns < a->to_ns && !is_same_process(a, b);
}

typedef struct {
    const char *uuid;
    uint32_t process;
} gpu_use;

static int by_gpu(const void *left, const void *right)
{
    return strcmp(((const gpu_use *)left)->uuid, ((const gpu_use *)right)->uuid);
}

/* By process: those that shared a GPU with it, once for each GPU. Sorting the uses spares comparing
 * each process with the thousands on other GPUs. */
static index_list *find_sharers(const process_result *processes, size_t count)
{
    VECTOR(gpu_use) uses = {0};
    for (uint32_t index = 0; index < count; index++)
        EACH (on, processes[index].devices)
            if (on->uuid)
                PUSH(uses, (gpu_use){on->uuid, index});
    SORT(uses, by_gpu);
    index_list *sharers = NEW_ARRAY(index_list, count);
    EACH (use, uses) {
        for (const gpu_use *next = use + 1; next <= &LAST(uses) && !by_gpu(use, next); next++) {
            if (!ran_together(&processes[use->process], &processes[next->process]))
                continue;
            PUSH(sharers[use->process], next->process);
            PUSH(sharers[next->process], use->process);
        }
    }
    free(uses.items);
    return sharers;
}

static int by_index(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static void add_caveat(process_result *process)
{
    char *text = format_string(
        "It used one GPU at the same time as process %" PRId64 "%s. %s, so kernels look longer and "
        "later than they would alone, and gains are less sure.",
        known_or_zero(process->shared_gpu_with.items[0]),
        process->shared_gpu_with.count > 1 ? " and others" : "",
        process->may_use_mps ? "Unless MPS was really attached they were time-sliced"
                             : "Without MPS they are time-sliced");
    VECTOR(const char *) caveats = {0};
    EACH (caveat, process->caveats)
        PUSH(caveats, *caveat);
    PUSH(caveats, arena_keep(&process->memory, text));
    KEEP_LIST(&process->memory, process->caveats, caveats);
}

void shared_gpu_note(process_result *processes, size_t count)
{
    index_list *sharers = find_sharers(processes, count);
    for (size_t i = 0; i < count; i++) {
        SORT(sharers[i], by_index);
        VECTOR(int64_t) others = {0};
        EACH (other, sharers[i])
            if (other == sharers[i].items || *other != other[-1])
                PUSH(others, processes[*other].pid);
        KEEP_LIST(&processes[i].memory, processes[i].shared_gpu_with, others);
        if (others.count)
            add_caveat(&processes[i]);
        free(sharers[i].items);
    }
    free(sharers);
}
