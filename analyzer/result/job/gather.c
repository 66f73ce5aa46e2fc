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

static int by_origin(const void *left, const void *right)
{
    const member *a = left, *b = right;
    return a->process->origin_ns != b->process->origin_ns
               ? COMPARE(a->process->origin_ns, b->process->origin_ns)
               : by_rank(a, b);
}

static bool is_same_process(const process_result *a, const process_result *b)
{
    return a->rank == b->rank && a->pid == b->pid && a->origin_ns == b->origin_ns &&
           a->calls == b->calls && hash_text(1, a->host) == hash_text(1, b->host);
}

static void drop_copies(job *j)
{
    SORT(j->members, by_origin);
    size_t kept = 0;
    EACH (who, j->members)
        if (!kept || !is_same_process(who->process, j->members.items[kept - 1].process))
            j->members.items[kept++] = *who;
    j->members.count = kept;
}

static bool repeats_a_rank(job *j)
{
    SORT(j->members, by_rank);
    for (size_t at = 1; at < j->members.count; at++)
        if (j->members.items[at].process->rank == j->members.items[at - 1].process->rank)
            return true;
    return false;
}

/* Takes it over. Ranks that still repeat are of runs at one time, or were started by hand. */
static void add_if_one_job(job_list *jobs, job j)
{
    bool communicates = false;
    EACH (who, j.members) {
        const course_group *largest = largest_group(who->course);
        communicates |= largest || who->course->waits.count;
        j.size = MAX(j.size, who->process->rank + 1);
        j.size = largest && largest->size < MOST_RANKS ? MAX(j.size, largest->size) : j.size;
    }
    if (!repeats_a_rank(&j) && communicates && j.members.count > 1)
        PUSH(*jobs, j);
    else
        free(j.members.items);
}

/* NCCL gives each run's communicators new hashes. Without those, only time tells runs apart. */
static bool may_be_several_runs(job *j)
{
    EACH (who, j->members)
        if (who->course->is_imported || !who->course->groups.count)
            return true;
    return repeats_a_rank(j);
}

static void add_runs(job_list *jobs, job *all)
{
    drop_copies(all);
    bool goes_by_time = may_be_several_runs(all);
    SORT(all->members, by_origin);
    job run = {0};
    int64_t end = INT64_MIN;
    EACH (who, all->members) {
        const process_result *process = who->process;
        if (goes_by_time && process->origin_ns > end) {
            add_if_one_job(jobs, run);
            run = (job){0};
        }
        PUSH(run.members, *who);
        end = MAX(end, MAX(process->to_ns,
                           process->origin_ns + known_or_zero(who->course->recorded_until)));
    }
    add_if_one_job(jobs, run);
    free(all->members.items);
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
    for (size_t index = 0; index < count; index++)
        add_runs(&jobs, &by_root[index]);
    free(by_root);
    free(parents);
    map_free(&known);
    return jobs;
}
