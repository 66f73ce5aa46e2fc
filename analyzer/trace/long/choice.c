#include "trace/long/choice.h"

#include <math.h>

enum {
    /* The shares of the rows that may be in memory. The rest is room for stretches with faults. */
    NOVEL_FRACTION = 4,
    LOOP_END_FRACTION = 8,
    TYPICAL_FRACTION = 4,
    /* Two stretches differ by this much of their time if they do not make the same calls, or if
     * something novel lies between them, which may end the warm-up. */
    UNLIKE_PERCENT = 10,
    /* And by this much if they are at the run's two ends, so that near ones are preferred. */
    DISTANT_PERCENT = 2,
    /* Each further stretch is the best of so many, which keeps the choice linear. */
    CANDIDATES = 16
};

static void keep(choice *c, size_t index)
{
    const stretch *all = c->s->stretches.items;
    stretch_choice *own = &c->of[index];
    if (own->is_kept)
        return;
    own->is_kept = true;
    own->time = stretch_time(&all[index]);
    own->calls = all[index].calls;
    c->rows += all[index].all.rows;
    if (index && !own[-1].is_kept)
        c->rows += all[index - 1].closing.rows;
    else if (index)
        c->rows -= all[index].opening.rows;
    if (index + 1 < c->s->stretches.count && !own[1].is_kept)
        c->rows += all[index + 1].opening.rows;
    else if (index + 1 < c->s->stretches.count)
        c->rows -= all[index].closing.rows;
}

void choice_keep(choice *c, size_t index)
{
    keep(c, index);
    c->of[index].is_alone = true;
}

/* The main loop's marker is the one that has cut off the most time. */
static size_t find_loop_end(const choice *c)
{
    const stretch *all = c->s->stretches.items;
    nanos *marked = NEW_ARRAY(nanos, c->s->sorts.count);
    size_t last = c->first_judged;
    for (size_t i = c->first_judged; i <= c->last_judged; i++) {
        marked[all[i].marker] += stretch_time(&all[i]);
        last = marked[all[i].marker] >= marked[all[last].marker] ? i : last;
    }
    free(marked);
    return MIN(last + 1, c->last_judged);
}

choice choice_begin(const skim *s)
{
    const stretch *all = s->stretches.items;
    choice c = {.s = s,
                .of = NEW_ARRAY(stretch_choice, s->stretches.count),
                .last_judged = s->stretches.count - 1};
    choice_keep(&c, 0);
    choice_keep(&c, c.last_judged);
    while (c.last_judged && !all[c.last_judged].is_judged)
        c.last_judged--;
    while (c.first_judged < c.last_judged && !all[c.first_judged].is_judged)
        c.first_judged++;
    c.loop_end = find_loop_end(&c);
    return c;
}

void choice_free(choice *c)
{
    free(c->of);
}

bool choice_lacks(const choice *c, size_t index)
{
    const stretch *own = &c->s->stretches.items[index];
    return own->is_novel && own->is_judged && !c->of[index].is_kept;
}

void choice_keep_landmarks(choice *c)
{
    const stretch *all = c->s->stretches.items;
    choice_keep(c, c->first_judged);
    choice_keep(c, c->last_judged);
    uint64_t judged_rows = 0;
    for (size_t i = c->first_judged; i <= c->last_judged; i++)
        judged_rows += c->of[i].is_kept ? 0 : all[i].all.rows;
    bool all_fit = c->rows + judged_rows <= c->s->most_rows;

    uint64_t most = c->rows + c->s->most_rows / NOVEL_FRACTION;
    for (size_t i = c->first_judged; i <= c->last_judged; i++)
        if (all_fit || (choice_lacks(c, i) && c->rows < most))
            choice_keep(c, i);

    uint64_t rows = 0;
    for (size_t i = c->loop_end; i > c->first_judged; i--) {
        keep(c, i);
        c->of[i].is_alone |= all[i].is_novel;
        rows += all[i].all.rows;
        if (rows >= c->s->most_rows / LOOP_END_FRACTION)
            break;
    }
}

/* The time of one that would be put in the wrong place if the other were counted for it. */
static double distance(const choice *c, size_t index, size_t other_index)
{
    const stretch *own = &c->s->stretches.items[index];
    const stretch *other = &c->s->stretches.items[other_index];
    float scale = (float)own->calls / (float)other->calls;
    float sum = fabsf((float)stretch_time(own) - scale * (float)stretch_time(other));
    for (profile_part part = 0; part < PROFILE_PARTS; part++)
        for (size_t i = 0; i < PROFILE_SUMS; i++)
            sum += fabsf(own->profile[part][i] - scale * other->profile[part][i]);
    double apart = fabs((double)index - (double)other_index) / (double)c->s->stretches.count;
    int unlike =
        (own->vocabulary != other->vocabulary) + (c->of[index].phase != c->of[other_index].phase);
    return sum +
           (double)stretch_time(own) * (unlike * UNLIKE_PERCENT + apart * DISTANT_PERCENT) / 100;
}

typedef struct {
    size_t index, nearest;
    double distance;
} left_out;

typedef VECTOR(left_out) left_out_list;

static void offer_to_all(const choice *c, left_out_list *rest, size_t kept)
{
    size_t count = 0;
    EACH (each, *rest) {
        double from = distance(c, each->index, kept);
        if (each->index != kept)
            rest->items[count++] =
                from < each->distance ? (left_out){each->index, kept, from} : *each;
    }
    rest->count = count;
}

static double distance_left_with(const choice *c, const left_out_list *rest, size_t candidate)
{
    double sum = 0;
    EACH (each, *rest)
        sum += fmin(each->distance, distance(c, each->index, candidate));
    return sum;
}

/* Candidates are taken at even steps of the summed distance, so a single stall that matters is as
 * sure to be among them as a long phase that differs a little. */
static size_t most_helpful(const choice *c, const left_out_list *rest)
{
    double total = 0, passed = 0, least = INFINITY;
    EACH (each, *rest)
        total += each->distance + 1;
    size_t best = rest->items[0].index, tried = 0;
    EACH (each, *rest) {
        passed += each->distance + 1;
        size_t due = (size_t)(passed / total * CANDIDATES + 0.5);
        if (due <= tried)
            continue;
        tried = due;
        double left = distance_left_with(c, rest, each->index);
        best = left < least ? each->index : best;
        least = fmin(least, left);
    }
    return best;
}

void choice_represent_rest(choice *c)
{
    const skim *s = c->s;
    /* Further than any two stretches can be apart, and still safe to add up. */
    const double unrepresented = 1e60;
    for (size_t i = 1; i < s->stretches.count; i++)
        c->of[i].phase = c->of[i - 1].phase + c->of[i].is_alone;
    left_out_list rest = {0};
    for (size_t i = c->first_judged; i <= c->last_judged; i++)
        if (!c->of[i].is_kept)
            PUSH(rest, (left_out){i, i, unrepresented});
    for (size_t i = 0; i < s->stretches.count; i++)
        if (c->of[i].is_kept && !c->of[i].is_alone)
            offer_to_all(c, &rest, i);
    for (uint64_t most = c->rows + s->most_rows / TYPICAL_FRACTION;
         rest.count && c->rows <= most;) {
        size_t chosen = most_helpful(c, &rest);
        keep(c, chosen);
        offer_to_all(c, &rest, chosen);
    }
    EACH (each, rest) {
        c->of[each->nearest].time += stretch_time(&s->stretches.items[each->index]);
        c->of[each->nearest].calls += s->stretches.items[each->index].calls;
    }
    free(rest.items);
}
