#include "writer/nccl_groups.h"

/* Bounds on memory, far above what programs do. */
enum { MOST_OPEN = 256, MOST_MEMBERS = 1 << 20 };

static void set_launch(database *db, const grouped_row *member, int64_t call)
{
    database_run(db, "UPDATE collectives SET call = ? WHERE id = ?", "ii", call, member->row);
}

static void close_group(nccl_groups *groups, size_t index)
{
    nccl_group *group = &groups->open.items[index];
    if (group->communicators > 1 && group->launches != group->communicators)
        EACH (member, group->members)
            set_launch(groups->db, member, NO_VALUE);
    free(group->members.items);
    memmove(group, group + 1, (--groups->open.count - index) * sizeof *group);
}

static bool uses(const nccl_group *group, uint64_t hash)
{
    EACH (member, group->members)
        if (member->hash == hash)
            return true;
    return false;
}

/* NCCL takes no call for a communicator until it has launched that one's last group. */
static nccl_group *group_of(nccl_groups *groups, const collective_record *record, uint64_t hash)
{
    for (size_t i = groups->open.count; i--;) {
        const nccl_group *group = &groups->open.items[i];
        bool is_own = group->thread == record->thread;
        if (is_own && group->number == record->group)
            continue;
        if (uses(group, hash) ||
            (is_own && (group->launcher == record->thread || !group->members.count)))
            close_group(groups, i);
    }
    EACH (group, groups->open)
        if (group->thread == record->thread && group->number == record->group)
            return group;
    if (groups->open.count == MOST_OPEN)
        close_group(groups, 0);
    PUSH(groups->open, (nccl_group){.thread = record->thread, .number = record->group});
    return &LAST(groups->open);
}

void nccl_groups_add(nccl_groups *groups, const collective_record *record, grouped_row member,
                     bool is_launched, bool is_shared)
{
    map_put(&groups->askers, record->thread, true);
    nccl_group *group = group_of(groups, record, member.hash);
    group->is_doubtful |=
        is_shared || record->position != group->asked++ || group->members.count == MOST_MEMBERS;
    if (is_launched && group->members.count < MOST_MEMBERS)
        PUSH(group->members, member);
}

static nccl_group *latest_group_of(nccl_groups *groups, uint32_t thread)
{
    for (size_t i = groups->open.count; i--;)
        if (groups->open.items[i].thread == thread)
            return &groups->open.items[i];
    return NULL;
}

/* If several wait, the thread takes the oldest, so that none is left over to mislead later. */
static nccl_group *group_handed_to(nccl_groups *groups, uint32_t thread)
{
    EACH (group, groups->open)
        if (group->launcher == thread)
            return group;
    nccl_group *oldest = NULL;
    EACH (group, groups->open) {
        if (group->launcher || !group->members.count)
            continue;
        if (oldest)
            oldest->is_doubtful = group->is_doubtful = true;
        else
            oldest = group;
    }
    return oldest;
}

static int compare_hashes(const void *left, const void *right)
{
    return COMPARE(((const grouped_row *)left)->hash, ((const grouped_row *)right)->hash);
}

/* Of a lone communicator's several kernels, the first is where the ranks meet. */
void nccl_groups_note_launch(nccl_groups *groups, uint32_t thread, int64_t call)
{
    nccl_group *group = map_get(&groups->askers, thread) ? latest_group_of(groups, thread)
                                                         : group_handed_to(groups, thread);
    if (!group || group->last_launch == call)
        return;
    group->launcher = thread;
    group->last_launch = call;
    if (group->is_doubtful)
        return;
    if (!group->launches++)
        SORT(group->members, compare_hashes);
    group->communicators = 0;
    EACH (member, group->members) {
        group->communicators += member == group->members.items || member->hash != member[-1].hash;
        if (group->communicators == group->launches)
            set_launch(groups->db, member, call);
    }
}

void nccl_groups_close(nccl_groups *groups)
{
    while (groups->open.count)
        close_group(groups, groups->open.count - 1);
}

void nccl_groups_free(nccl_groups *groups)
{
    EACH (group, groups->open)
        free(group->members.items);
    free(groups->open.items);
    map_free(&groups->askers);
}
