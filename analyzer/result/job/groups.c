#include "result/job/groups.h"

static int busiest_first(const void *left, const void *right)
{
    const rank_group *a = left, *b = right;
    if (a->first->own != b->first->own)
        return COMPARE(b->first->own, a->first->own);
    return COMPARE(a->first->rank, b->first->rank);
}

rank_groups groups_of_ranks(const job_result *job)
{
    rank_groups groups = {0};
    size_t *group_of = NEW_ARRAY(size_t, job->ranks.count);
    EACH (rank, job->ranks) {
        if (rank == &job->ranks.items[rank->like]) {
            group_of[rank->like] = groups.count;
            PUSH(groups, (rank_group){.first = rank});
        }
        rank_group *group = &groups.items[group_of[rank->like]];
        PUSH(group->ranks, rank->rank);
        group->on_critical_path += known_or_zero(rank->on_critical_path);
    }
    SORT(groups, busiest_first);
    free(group_of);
    return groups;
}

void rank_groups_free(rank_groups *groups)
{
    EACH (group, *groups)
        free(group->ranks.items);
    free(groups->items);
}
