/* Builds a scene that fits its share of the page. */
#include "html/scene.h"

#include "common/vocabulary.h"
#include "rules/phrases.h"

#include <string.h>

enum { MOST_FEATURED = 100, MOST_FRAMES = 48, MOST_ROWS = 2048, FEWEST_BARS = 32 };
/* Each prediction takes a replay, and room that detail could have had. */
enum { FEWEST_PREDICTIONS = 4, MOST_PREDICTIONS = 24, PREDICTED_BARS = 600000 };
/* What things usually take in the page. */
enum { BYTES_PER_BAR = 28, BYTES_PER_PLACE = 14, BYTES_PER_BLOCK = 32, BARS_PER_FINDING = 16 };

static int64_t name_number(scene *s, const char *name)
{
    uint64_t key = hash_text(0, name ? name : "");
    if (!map_get(&s->name_numbers, key)) {
        json_array_append_new(s->names, text_value(phrase_of("%.160s", name ? name : "").text));
        map_put(&s->name_numbers, key, json_array_size(s->names));
    }
    return (int64_t)map_get(&s->name_numbers, key) - 1;
}

static json_t *describe_calls(scene *s)
{
    const model *m = s->a->m;
    json_t *calls = json_array();
    EACH_ROW (index, m->t->calls) {
        if (!s->numbers[index])
            continue;
        int64_t name = name_number(s, api_name(m->t, index));
        int64_t where = name_number(s, place_phrase(m, index).text);
        uint32_t awaited = s->numbers[bar_of_op(m->t, awaited_op(m, index))];
        APPEND(calls, name, where, m->calls[index].waited, awaited);
    }
    return calls;
}

static json_t *describe_ops(scene *s)
{
    const trace *t = s->a->t;
    json_t *ops = json_array();
    int64_t *kernels = NEW_ARRAY(int64_t, t->functions.count); /* their names, from 1 */
    EACH_ROW (op, t->ops) {
        if (!s->numbers[bar_of_op(t, op)])
            continue;
        const operation *o = &t->ops.items[op];
        const op_model *timed = &s->a->m->ops[op];
        uint32_t function = function_of_op(t, op);
        if (o->kind == OP_KERNEL && !kernels[function])
            kernels[function] = name_number(s, kernel_phrase(t, function).text) + 1;
        int64_t name = o->kind == OP_KERNEL ? kernels[function] - 1
                                            : name_number(s, operation_kind_names[o->kind]);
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
    const trace *t = s->a->t;
    json_t *ranges = json_array();
    EACH_ROW (range, t->ranges) {
        if (s->numbers[bar_of_range(t, range)]) {
            int64_t name = name_number(s, t->range_names.items[t->ranges.items[range].name]);
            APPEND(ranges, name);
        }
    }
    return ranges;
}

static json_t *describe_prediction(scene *s, const finding *f)
{
    edit_set *plan = plan_of_fix(s->a, f);
    replay fixed;
    replay_times(&fixed, s->a->m, plan);
    json_t *view = describe_view(s, &fixed);
    replay_free(&fixed);
    free(plan);
    return view;
}

static bool has_prediction(const finding *f)
{
    return best_gain(f) != NO_TIME && !f->rule->explains && !f->is_spoken_for;
}

static json_t *describe_stories(scene *s, const json_t *findings, size_t predictions)
{
    json_t *stories = json_object();
    EACH (index, s->featured) {
        const finding *f = &s->a->findings.items[*index];
        json_t *steps = json_array();
        chain found = chain_of(s->a, f);
        EACH (step, found)
            json_array_append_new(steps, json_pack("[s, I, I]", step->role,
                                                   (json_int_t)s->numbers[step->bar],
                                                   (json_int_t)s->numbers[step->from]));
        free(found.items);
        json_t *calls = json_array();
        EACH (offender, f->calls)
            if (s->numbers[*offender])
                APPEND(calls, s->numbers[*offender]);
        bool predicted = predictions && has_prediction(f);
        predictions -= predicted;
        json_object_set_new(stories, text_of(json_array_get(findings, *index), "id"),
                            json_pack("{s:o, s:o, s:o}", "chain", steps, "calls", calls, "after",
                                      predicted ? describe_prediction(s, f) : json_null()));
    }
    return stories;
}

static json_t *vocabulary(void)
{
#define EDGE_TEXT(symbol, name) name,
    static const char *const edge_names[] = {EDGE_KINDS(EDGE_TEXT)};
    json_t *edges = json_array();
    json_t *kinds = json_array();
    for (size_t i = 0; i < COUNT_OF(edge_names); i++)
        json_array_append_new(edges, json_string(edge_names[i]));
    for (size_t i = 0; i < OP_KIND_COUNT; i++)
        json_array_append_new(kinds, json_string(operation_kind_names[i]));
    return json_pack("{s:o, s:o}", "edges", edges, "kinds", kinds);
}

static json_t *describe_scene(const analysis *a, index_list featured, const json_t *findings,
                              size_t bytes)
{
    size_t bars = bar_count(a->t);
    size_t predictions = 0;
    EACH (index, featured)
        predictions += has_prediction(&a->findings.items[*index]);
    size_t affordable = MIN(MOST_PREDICTIONS, PREDICTED_BARS / bars);
    predictions = MIN(predictions, MAX(FEWEST_PREDICTIONS, affordable));
    size_t views = predictions + 1;
    size_t most = bytes * 3 / 4 / (BYTES_PER_BAR + views * BYTES_PER_PLACE);
    if (most < FEWEST_BARS)
        return NULL;
    featured.count = MIN(featured.count, most / BARS_PER_FINDING);

    scene s = {.a = a,
               .featured = featured,
               .numbers = NEW_ARRAY(uint32_t, bars),
               .most_blocks = bytes / 8 / views / BYTES_PER_BLOCK,
               .rows = json_array(),
               .names = json_array()};
    s.most_rows = MIN(MOST_ROWS, s.most_blocks);
    choose_detail(&s, most);
    json_t *described = vocabulary();
    json_object_set_new(described, "calls", describe_calls(&s));
    json_object_set_new(described, "ops", describe_ops(&s));
    json_object_set_new(described, "ranges", describe_ranges(&s));
    json_object_set_new(described, "recorded", describe_view(&s, NULL));
    json_object_set_new(described, "stories", describe_stories(&s, findings, predictions));
    size_t total = a->t->calls.count - 1 + a->t->ops.count - 1 + a->t->ranges.count - 1;
    json_object_update_new(described,
                           json_pack("{s:o, s:o, s:I, s:[I, I]}", "rows", s.rows, "names", s.names,
                                     "total", (json_int_t)total, "judged",
                                     (json_int_t)a->m->first_start, (json_int_t)a->m->last_end));
    map_free(&s.row_numbers);
    map_free(&s.name_numbers);
    free(s.numbers);
    return described;
}

static json_t *describe_stack(const model *m, uint32_t index)
{
    const trace *t = m->t;
    uint32_t blamed = m->sites.sites.items[m->sites.of_call[index]].frame;
    json_t *frames = json_array();
    for (uint32_t at = t->calls.items[index].stack; at && json_array_size(frames) < MOST_FRAMES;
         at = t->stacks.items[at].caller) {
        const frame *f = &t->frames.items[t->stacks.items[at].frame];
        char *name =
            f->function && !f->python ? short_function_name(f->function) : copy_string(f->function);
        phrase where = frame_phrase(f);
        json_array_append_new(
            frames, json_pack("[o, o, b]", text_value(phrase_of("%.160s", name ? name : "?").text),
                              text_value(where.text), t->stacks.items[at].frame == blamed));
        free(name);
    }
    return frames;
}

static int by_importance(const void *left, const void *right, void *findings)
{
    const finding *a = (finding *)findings + *(const uint32_t *)left;
    const finding *b = (finding *)findings + *(const uint32_t *)right;
    int order = COMPARE(b->severity, a->severity);
    order = order ? order : COMPARE(best_gain(b), best_gain(a));
    order = order ? order : COMPARE(b->held, a->held);
    return order ? order : COMPARE(a, b);
}

void add_scene(json_t *described, const analysis *a, size_t process, size_t bytes, bool all)
{
    json_t *findings = json_object_get(described, "findings");
    index_list featured = {0};
    for (uint32_t i = 0; i < a->findings.count; i++) {
        json_t *item = json_array_get(findings, i);
        json_object_set_new(item, "_process", json_integer((json_int_t)process));
        if (all || flag_of(item, "shown"))
            PUSH(featured, i);
    }
    if (featured.count)
        qsort_r(featured.items, featured.count, sizeof(uint32_t), by_importance, a->findings.items);
    featured.count = MIN(featured.count, MOST_FEATURED);
    EACH (index, featured)
        json_object_set_new(json_array_get(findings, *index), "_stack",
                            describe_stack(a->m, a->findings.items[*index].worst));

    /* As text, which takes a fraction of the memory while other traces are analysed. */
    json_t *built;
    for (size_t aim = bytes; (built = describe_scene(a, featured, findings, aim)); aim /= 2) {
        char *text = embeddable_json(built);
        json_decref(built);
        bool fits = strlen(text) <= bytes;
        if (fits)
            json_object_set_new(json_object_get(described, "trace"), "_scene", json_string(text));
        free(text);
        if (fits)
            break;
    }
    free(featured.items);
}
