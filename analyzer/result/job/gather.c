/* Processes are of one job if they share a communicator, or if they have ranks and wait for each
 * other on the host. A folder can hold the traces of several jobs, and of processes in none. */
#include "result/job/gather.h"

#include "common/map.h"

/* More than any job has, so a larger rank or size is a damaged one. */
enum { MOST_RANKS = 1 << 20 };

static size_t root_of(size_t *parents, size_t index)
{
    while (parents[index] != index)
        index = parents[index] = parents[parents[index]];
    return index;
}

static void join_by_key(size_t *parents, map *known, uint64_t key, size_t index)
{
    if (map_get(known, key))
        parents[root_of(parents, index)] = root_of(parents, map_get(known, key) - 1);
    else
        map_put(known, key, index + 1);
}

static const course_group *largest_group(const course *own)
{
    const course_group *largest = NULL;
    EACH (group, own->groups)
        largest = !largest || group->size > largest->size ? group : largest;
    return largest;
}

static int by_rank(const void *left, const void *right)
{
    const member *a = left, *b = right;
    return a->process->rank != b->process->rank ? COMPARE(a->process->rank, b->process->rank)
                                                : COMPARE(a->index, b->index);
}

/* Sets its size. Ranks that repeat are those of several runs, or of programs started by hand. */
static bool is_one_job(job *j)
{
    SORT(j->members, by_rank);
    bool communicates = false;
    EACH (who, j->members) {
        const course_group *largest = largest_group(who->course);
        if (who > j->members.items && who->process->rank == who[-1].process->rank)
            return false;
        communicates |= largest || who->course->waits.count;
        j->size = MAX(j->size, who->process->rank + 1);
        j->size = largest && largest->size < MOST_RANKS ? MAX(j->size, largest->size) : j->size;
    }
    return communicates && j->members.count > 1;
}

job_list jobs_gather(process_result *processes, size_t count)
{
    size_t *parents = NEW_ARRAY(size_t, count);
    map known = {0};
    for (size_t index = 0; index < count; index++) {
        process_result *process = &processes[index];
        const course_group *largest = largest_group(&process->course);
        parents[index] = index;
        if (process->rank == NO_NUMBER && largest && largest->rank >= 0)
            process->rank = largest->rank;
        EACH (group, process->course.groups)
            join_by_key(parents, &known, hash_mix(1, (uint64_t)group->hash), index);
        if (!largest && process->course.steps.count)
            join_by_key(parents, &known, hash_mix(2, 0), index);
    }
    job *by_root = NEW_ARRAY(job, count);
    for (size_t index = 0; index < count; index++) {
        process_result *process = &processes[index];
        job *j = &by_root[root_of(parents, index)];
        if (process->rank >= 0 && process->rank < MOST_RANKS)
            PUSH(j->members,
                 (member){.process = process, .index = index, .course = &process->course});
    }
    job_list jobs = {0};
    for (size_t index = 0; index < count; index++) {
        if (is_one_job(&by_root[index]))
            PUSH(jobs, by_root[index]);
        else
            free(by_root[index].members.items);
    }
    free(by_root);
    free(parents);
    map_free(&known);
    return jobs;
}
