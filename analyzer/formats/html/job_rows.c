/* Chooses the rows of a view. In a large job, the ranks that matter there get rows of their own,
 * and each of the other rows stands for ranks that are alike. */
#include "formats/html/job.h"

#include "common/search.h"
#include "rules/significance.h"

/* With these, a view has ten rows at most, which fit on a laptop's screen. */
enum { MOST_UNFOLDED_RANKS = 8, MOST_SINGLED_OUT = 4, MOST_FOLDS = 6 };

/* The ranks at fault share this fold, if there are too many to single out. It always has a row. */
enum { FOLD_AT_FAULT = 1, FIRST_OTHER_FOLD };

typedef struct {
    const rank_result *rank;
    uint64_t fold;
    nanos weight; /* its claim to a row of its own, after those at fault */
    nanos excess, largest_part;
    const course_activity *cause;
} contender;

typedef VECTOR(contender) contender_list;

static int strongest_claim_first(const void *left, const void *right)
{
    const contender *a = left, *b = right;
    if ((a->fold == FOLD_AT_FAULT) != (b->fold == FOLD_AT_FAULT))
        return a->fold == FOLD_AT_FAULT ? -1 : 1;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->rank, b->rank);
}

static int by_number(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static int by_drawn_rank(const void *left, const void *right)
{
    return COMPARE(((const job_row *)left)->rank, ((const job_row *)right)->rank);
}

/* It frees the list. */
static job_rows fold(contender_list all)
{
    SORT(all, strongest_claim_first);
    job_rows rows = {0};
    map row_of_fold = {0}; /* from 1 */
    size_t folds = 0;
    EACH (each, all) {
        bool is_alone =
            all.count <= MOST_UNFOLDED_RANKS ||
            (each - all.items < MOST_SINGLED_OUT && (each->weight || each->fold == FOLD_AT_FAULT));
        size_t row = is_alone ? 0 : map_get(&row_of_fold, each->fold);
        if (!rows.count || (!row && (is_alone || folds < MOST_FOLDS))) {
            PUSH(rows, (job_row){.rank = each->rank, .excess = each->excess, .cause = each->cause});
            row = rows.count;
            if (!is_alone)
                map_put(&row_of_fold, each->fold, row);
            folds += !is_alone;
        } else if (!row) {
            row = rows.count;
            LAST(rows).is_mixed = true;
        }
        PUSH(rows.items[row - 1].ranks, each->rank->rank);
    }
    EACH (row, rows)
        SORT(row->ranks, by_number);
    SORT(rows, by_drawn_rank);
    map_free(&row_of_fold);
    free(all.items);
    return rows;
}

/* A rank that others waited for long has a claim, so that the link to it has somewhere to go. */
static void weigh_the_awaited(const job_scene *s, const rank_result *rank, time_span step,
                              contender *all)
{
    const course *own = course_of_rank(s, rank);
    size_t begun =
        FIRST_NOT(at, 0, own->steps.count, own->steps.items[at] + rank->offset <= step.start);
    for (size_t i = FIRST_NOT(at, 0, own->stops.count, own->stops.items[at].step + 1 < begun);
         i < own->stops.count &&
         own->steps.items[own->stops.items[i].step] + rank->offset < step.end;
         i++) {
        const stop_state *state = &rank->stops[i + 1];
        nanos arrival = own->stops.items[i].start + state->waited + rank->offset;
        if (arrival >= step.start && arrival < step.end &&
            state->waited > significant_part(s->job->step))
            all[state->last].weight = MAX(all[state->last].weight, state->waited);
    }
}

job_rows job_rows_for_step(const job_scene *s, time_span step)
{
    contender_list all = {0};
    EACH (rank, s->job->ranks)
        PUSH(all, (contender){.rank = rank, .fold = FIRST_OTHER_FOLD + rank->like});
    if (!all.count)
        return (job_rows){0};
    EACH (rank, s->job->ranks)
        weigh_the_awaited(s, rank, step, all.items);
    for (size_t i = job_scene_lateness_from(s, step.start);
         i < job_scene_lateness_from(s, step.end); i++) {
        const late_result *late = s->lateness.items[i].late;
        contender *who = &all.items[late->rank];
        who->excess += late->excess;
        who->cause = late->excess > who->largest_part ? late->cause : who->cause;
        who->largest_part = MAX(who->largest_part, late->excess);
    }
    EACH (each, all) {
        each->excess = each->excess > significant_part(s->job->step) ? each->excess : 0;
        each->fold = each->excess ? FOLD_AT_FAULT : each->fold;
        each->weight += each->excess;
    }
    return fold(all);
}

job_rows job_rows_for_parting(const job_scene *s)
{
    contender_list all = {0};
    EACH (rank, s->job->ranks) {
        bool strayed = rank->parted == PARTED_ELSEWHERE || rank->parted == PARTED_ABSENT;
        PUSH(all, (contender){.rank = rank,
                              .fold = strayed ? FOLD_AT_FAULT : FIRST_OTHER_FOLD + rank->parted});
    }
    return fold(all);
}

void job_rows_free(job_rows *rows)
{
    EACH (row, *rows)
        free(row->ranks.items);
    free(rows->items);
}
