/* Builds a scene that fits its share of the page. */
#include "formats/html/scene.h"

#include "common/vocabulary.h"
#include "formats/html/embed.h"
#include "rules/phrases.h"

#include <string.h>

/* Nobody scrolls through more rows, and fewer bars could not show even a finding's chain and its
 * surroundings. */
enum { MOST_ROWS = 2048, FEWEST_BARS = 32 };
/* Each prediction takes a replay, and room that detail could have had. So a scene replays about
 * PREDICTED_BARS in all, within these bounds. */
enum { FEWEST_PREDICTIONS = 4, MOST_PREDICTIONS = 24, PREDICTED_BARS = 600000 };
/* The spread of steps has about a pixel for each, and they take at most a sixteenth of the bars'
 * room. */
enum { MOST_STEPS = 800, BARS_PER_STEP = 16 };
/* What things usually take in the page. */
enum { BYTES_PER_BAR = 28, BYTES_PER_PLACE = 14, BYTES_PER_BLOCK = 32, BARS_PER_FINDING = 16 };
/* Of a scene's bytes, bars get six eighths and blocks one, which leaves one for names and chains.
 */
enum { BAR_EIGHTHS = 6, BLOCK_EIGHTHS = 1 };

int64_t scene_name(scene *s, const char *name)
{
    uint64_t key = hash_text(0, name ? name : "");
    if (!map_get(&s->name_numbers, key)) {
        json_array_append_new(
            s->names, json_of_text(phrase_of("%.*s", LONGEST_PAGE_NAME, name ? name : "").text));
        map_put(&s->name_numbers, key, json_array_size(s->names));
    }
    return (int64_t)map_get(&s->name_numbers, key) - 1;
}

static json_t *describe_calls(scene *s)
{
    const model *m = s->m;
    json_t *calls = json_array();
    EACH_ROW (index, m->t->calls) {
        if (!s->numbers[index])
            continue;
        int64_t name = scene_name(s, api_name(m->t, index));
        int64_t where = scene_name(s, place_phrase(m, index).text);
        uint32_t awaited = s->numbers[bar_of_op(m->t, awaited_op(m, index))];
        APPEND(calls, name, where, m->timing.calls[index].waited, awaited);
    }
    return calls;
}

static json_t *describe_ops(scene *s)
{
    const trace *t = s->m->t;
    json_t *ops = json_array();
    int64_t *kernels = NEW_ARRAY(int64_t, t->functions.count); /* their names, from 1 */
    EACH_ROW (op, t->ops) {
        if (!s->numbers[bar_of_op(t, op)])
            continue;
        const operation *o = &t->ops.items[op];
        const op_timing *timed = &s->m->timing.ops[op];
        uint32_t function = function_of_op(t, op);
        if (o->kind == OP_KERNEL && !kernels[function])
            kernels[function] = scene_name(s, kernel_phrase(t, function).text) + 1;
        int64_t name = o->kind == OP_KERNEL ? kernels[function] - 1
                                            : scene_name(s, operation_kind_names[o->kind]);
        APPEND(ops, name, o->kind, (int64_t)o->bytes, s->numbers[o->call],
               o->call ? timed->release : -1, s->numbers[bar_of_op(t, timed->cause)],
               timed->through == o->call ? 0 : s->numbers[timed->through], timed->lag,
               timed->delay);
    }
    free(kernels);
    return ops;
}

static json_t *describe_ranges(scene *s)
{
    const trace *t = s->m->t;
    json_t *ranges = json_array();
    EACH_ROW (range, t->ranges) {
        if (s->numbers[bar_of_range(t, range)]) {
            int64_t name = scene_name(s, t->range_names.items[t->ranges.items[range].name]);
            APPEND(ranges, name);
        }
    }
    return ranges;
}

static json_t *describe_steps(const scene *s)
{
    json_t *steps = json_object();
    json_t *numbers = json_put_array(steps, "numbers");
    EACH (index, s->steps.listed)
        APPEND(numbers, *index + 1);
    json_put_number(steps, "typical", s->steps.typical + 1);
    json_put_number(steps, "count", (int64_t)s->m->t->step_times.count);
    return steps;
}

static json_t *describe_prediction(scene *s, const finding_result *f)
{
    replay fixed;
    live_process_replay_fix(s->live, f, &fixed);
    json_t *view = scene_view(s, &fixed);
    replay_free(&fixed);
    return view;
}

static json_t *describe_chain(const scene *s, const finding_result *f, uint32_t index)
{
    json_t *links = json_array();
    chain found = scene_chain(s->m, f, index);
    EACH (link, found)
        json_array_append_new(links, json_pack("[s, I, I]", site_role_names[link->role],
                                               (json_int_t)s->numbers[link->bar],
                                               (json_int_t)s->numbers[link->from]));
    free(found.items);
    return links;
}

/* What the timeline marks when the finding is chosen. */
static json_t *describe_marks(scene *s, const finding_result *f, bool predicted)
{
    json_t *marks = json_object();
    json_put(marks, "worst", describe_chain(s, f, finding_cause(f)->call));
    json_put(marks, "typical", describe_chain(s, f, scene_typical_call(s, f)));
    json_put_flag(marks, "pauses", blames_pauses(f));
    json_t *calls = json_put_array(marks, "calls");
    const index_list *offenders = live_process_calls(s->live, f);
    EACH (offender, *offenders)
        if (s->numbers[*offender])
            APPEND(calls, s->numbers[*offender]);
    json_put(marks, "after", predicted ? describe_prediction(s, f) : json_null());
    return marks;
}

static json_t *describe_all_marks(scene *s, size_t predictions)
{
    json_t *by_id = json_object();
    EACH (index, s->featured) {
        const finding_result *f = scene_finding(s, *index);
        bool predicted = predictions && f->can_replay_fix;
        predictions -= predicted;
        json_put(by_id, f->id, describe_marks(s, f, predicted));
    }
    return by_id;
}

static void put_names(json_t *object, const char *key, const char *const *names, size_t count)
{
    json_t *array = json_put_array(object, key);
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_string(names[i]));
}

static size_t count_predictions(const scene *s)
{
    size_t wanted = 0;
    EACH (index, s->featured)
        wanted += scene_finding(s, *index)->can_replay_fix;
    size_t affordable = MIN(MOST_PREDICTIONS, PREDICTED_BARS / bar_count(s->m->t));
    return MIN(wanted, MAX(FEWEST_PREDICTIONS, affordable));
}

/* Aims at `bytes`, and returns NULL if those are too few. */
static json_t *describe_scene(const live_process *live, index_list featured, size_t bytes)
{
    const trace *t = live->m->t;
    scene s = {.live = live, .m = live->m, .featured = featured};
    size_t predictions = count_predictions(&s);
    size_t views = predictions + 1;
    size_t most = bytes * BAR_EIGHTHS / 8 / (BYTES_PER_BAR + views * BYTES_PER_PLACE);
    if (most < FEWEST_BARS)
        return NULL;
    s.featured.count = MIN(featured.count, most / BARS_PER_FINDING);
    s.numbers = NEW_ARRAY(uint32_t, bar_count(t));
    s.most_blocks = bytes * BLOCK_EIGHTHS / 8 / views / BYTES_PER_BLOCK;
    s.most_rows = MIN(MOST_ROWS, s.most_blocks);
    s.rows = json_array();
    s.names = json_array();
    s.steps = scene_choose_steps(&s, MIN(MOST_STEPS, most / BARS_PER_STEP));
    scene_choose_detail(&s, most);

    json_t *described = json_object();
    put_names(described, "edges", edge_kind_names, EDGE_KIND_COUNT);
    put_names(described, "kinds", operation_kind_names, OP_KIND_COUNT);
    json_put(described, "calls", describe_calls(&s));
    json_put(described, "ops", describe_ops(&s));
    json_put(described, "ranges", describe_ranges(&s));
    json_put(described, "pauses", scene_pauses(&s));
    json_put(described, "steps", describe_steps(&s));
    json_put(described, "recorded", scene_view(&s, NULL));
    json_put(described, "marks", describe_all_marks(&s, predictions));
    json_put(described, "rows", s.rows);
    json_put(described, "names", s.names);
    size_t total = t->calls.count - 1 + t->ops.count - 1 + t->ranges.count - 1;
    json_put_number(described, "total", (int64_t)total);
    map_free(&s.row_numbers);
    map_free(&s.name_numbers);
    free(s.numbers);
    free(s.steps.listed.items);
    free(s.steps.slowest.items);
    return described;
}

char *scene_to_text(const live_process *live, index_list featured, size_t bytes)
{
    /* The sizes above are estimates, so a scene that turns out too large is built again. */
    json_t *built;
    for (size_t aim = bytes; (built = describe_scene(live, featured, aim)); aim /= 2) {
        char *text = embeddable_json(built);
        json_decref(built);
        if (strlen(text) <= bytes)
            return text;
        free(text);
    }
    return NULL;
}
