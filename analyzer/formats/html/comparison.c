/* The page of `cuwhy diff`. It has the processes of both runs, the earlier run's first. A finding
 * has one card: that of the later run, if the page lists it there. */
#include "formats/html/measured.h"

#include "formats/text/comparison.h"
#include "formats/verdict.h"
#include "formats/wording.h"
#include "rules/significance.h"

/* The JSON has them all. */
enum { MOST_ROWS = 200 };

typedef struct {
    const comparison *c;
    json_t *before, *after; /* the data of each run's own page */
    json_t *cards, *rows;
    int64_t changes; /* warnings that are not as they were */
    int64_t unlisted;
} comparison_page;

/* Its processes come to stand from `first` on. An index beyond those that it shows names none. */
static json_t *moved_index(const json_t *index, const json_t *data, size_t first)
{
    json_int_t own = json_integer_value(index);
    bool is_shown = (size_t)own < json_array_size(json_object_get(data, "traces"));
    return json_integer(is_shown ? own + (json_int_t)first : -1);
}

static void move_member(json_t *object, const char *key, const json_t *data, size_t first)
{
    json_put(object, key, moved_index(json_object_get(object, key), data, first));
}

static void move_view(json_t *view, const json_t *data, size_t first)
{
    json_t *rows = json_object_get(view, "rows");
    for (size_t i = 0; i < json_array_size(rows); i++)
        move_member(json_array_get(rows, i), "process", data, first);
}

static json_t *add_run(FILE *out, const html_page *page, const run_result *run, const char *name,
                       size_t first)
{
    json_t *data = html_page_add_run(out, page, run, first), *each = NULL, *part = NULL;
    size_t i = 0, k = 0;
    json_array_foreach(json_object_get(data, "traces"), i, each) json_put_text(each, "_run", name);
    json_array_foreach(json_object_get(data, "findings"), i, each)
    {
        move_member(each, "_process", data, first);
        json_t *holders = json_object_get(each, "_in");
        json_array_foreach(holders, k, part)
            json_array_set_new(holders, k, moved_index(part, data, first));
    }
    json_array_foreach(json_object_get(data, "jobs"), i, each)
    {
        json_put_text(each, "run", name);
        move_view(json_object_get(each, "parting"), data, first);
        json_array_foreach(json_object_get(each, "views"), k, part) move_view(part, data, first);
    }
    move_member(json_object_get(data, "verdict"), "process", data, first);
    return data;
}

static bool is_grave(const finding_result *f)
{
    return f && f->severity != SEVERITY_NOTE;
}

/* A run that broke off, or has no GPU times, lacks findings that are not fixed. */
static const char *fate_of(const comparison *c, change_kind kind, const finding_pair *pair)
{
    if (kind == CHANGE_FIXED)
        return c->after.complete && c->after.span != NO_TIME ? "Fixed" : "Not seen again";
    if (kind == CHANGE_NEW)
        return "New";
    if (is_grave(pair->before) && !is_grave(pair->after))
        return "Now only a note";
    return kind == CHANGE_CHANGED ? "Remains, changed" : "Remains";
}

static const char *style_of(change_kind kind, const finding_pair *pair)
{
    if (is_grave(pair->after))
        return kind == CHANGE_NEW ? "error" : "warning";
    return is_grave(pair->before) ? "gain" : "note";
}

/* Only whole runs were timed, so a gain belongs to all the changes together. */
static phrase card_phrase(const comparison_page *p, change_kind kind, const finding_pair *pair)
{
    const comparison *c = p->c;
    const char *fate = fate_of(c, kind, pair);
    bool by_step = c->real_gain_per_step != NO_TIME && !comparison_lacks_files(c) &&
                   (c->before.run->goes_by_steps || !c->same_work);
    if (is_grave(pair->after) && kind == CHANGE_CHANGED)
        return phrase_of("%s. It was: %s", fate, state_phrase(pair->before).text);
    if (is_grave(pair->after) || !is_grave(pair->before) ||
        finding_is_about_results(pair->before) || (!by_step && c->real_gain == NO_TIME))
        return phrase_of("%s", fate);
    phrase others = {0};
    if (p->changes > 1)
        others = phrase_of(" with %s",
                           count_phrase(p->changes - 1, "other change", "other changes").text);
    phrase saving = by_step ? saving_phrase(c->real_gain_per_step, c->before.measured_step)
                            : saving_phrase(c->real_gain, c->before.measured);
    return phrase_of("%s. Measured%s: %s is %s", fate, others.text, by_step ? "a step" : "the run",
                     saving.text);
}

static void add_pair(comparison_page *p, change_kind kind, const finding_pair *pair, bool all)
{
    if (!all && !(pair->before && pair->before->shown) && !(pair->after && pair->after->shown))
        return;
    if (json_array_size(p->rows) == MOST_ROWS) {
        p->unlisted++;
        return;
    }
    json_t *earlier = measured_find_card(p->before, pair->before);
    json_t *later = measured_find_card(p->after, pair->after);
    bool is_later =
        pair->after && (!earlier || (later && is_grave(pair->after) >= is_grave(pair->before)));
    const finding_result *f = is_later ? pair->after : pair->before;
    json_t *card = is_later ? later : earlier;
    if (earlier && later)
        json_array_extend(json_object_get(card, "_in"),
                          json_object_get(is_later ? earlier : later, "_in"));
    if (card)
        json_array_append(p->cards, card);
    measured_put_on_card(card, card_phrase(p, kind, pair).text, style_of(kind, pair));
    json_t *cells = measured_add_row(p->rows, f);
    measured_add_cell(cells,
                      phrase_of("%s at %s", f->rule, site_phrase(finding_cause(f)).text).text, "");
    measured_add_cell(cells, fate_of(p->c, kind, pair), style_of(kind, pair));
    measured_add_cell(cells, pair->before ? state_phrase(pair->before).text : "-", "");
    measured_add_cell(cells, pair->after ? state_phrase(pair->after).text : "-", "");
}

static void add_times(json_t *rows, const char *name, nanos before, nanos after, nanos predicted)
{
    json_t *cells = measured_add_row(rows, NULL);
    measured_add_cell(cells, name, "");
    measured_add_cell(cells, duration_text(before).text, "");
    measured_add_cell(cells, duration_text(after).text, "");
    measured_add_cell(cells, predicted == NO_TIME ? "-" : saving_phrase(predicted, before).text,
                      "");
    measured_add_cell(cells, saving_phrase(before - after, before).text,
                      llabs(before - after) < significant_part(before) ? ""
                      : after < before                                 ? "gain"
                                                                       : "error");
}

static void add_gains(json_t *measured, const comparison *c)
{
    const char *const columns[] = {c->by_untraced_span ? "Without the tracer’s cost" : "As traced",
                                   "Before",
                                   "After",
                                   "Predicted",
                                   "Measured",
                                   NULL};
    bool has_step = c->real_gain_per_step != NO_TIME && !comparison_lacks_files(c);
    json_t *rows =
        c->same_work || has_step ? measured_add_table(measured, "figures", columns) : NULL;
    if (c->same_work)
        add_times(rows, "All work", c->before.measured, c->after.measured, c->predicted_gain);
    else
        measured_add_note(measured,
                          phrase_of("The gain of all work: %s.", no_gain_phrase(c).text).text);
    if (has_step)
        add_times(rows, "A mean step", c->before.measured_step, c->after.measured_step,
                  c->predicted_gain_per_step);
    json_put_flag(measured, "by_step", has_step && c->before.run->goes_by_steps);
}

/* Its time is that of its longest process. */
static void add_side(json_t *measured, const char *name, const compared_run *side,
                     const json_t *data, size_t first)
{
    const process_result *processes = side->run->processes.items, *longest = processes;
    EACH (process, side->run->processes)
        longest = process->span > longest->span ? process : longest;
    json_t *object = json_object();
    json_put_text(object, "name", name);
    json_put_number(object, "process", longest - processes);
    move_member(object, "process", data, first);
    json_array_append_new(json_object_get(measured, "runs"), object);
}

/* The earlier run's data takes in the later run's. What is hidden or left out is the later run's.
 */
static void join(comparison_page *p)
{
    static const char *const lists[] = {"traces", "jobs"};
    static const char *const replaced[] = {"hidden", "crowded_out", "omitted"};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        json_array_extend(json_object_get(p->before, lists[i]),
                          json_object_get(p->after, lists[i]));
    for (size_t i = 0; i < COUNT_OF(replaced); i++)
        json_object_set(p->before, replaced[i], json_object_get(p->after, replaced[i]));
    json_put(p->before, "findings", p->cards);
    json_put_array(p->before, "unreadable"); /* the notes name them, with their run */
    json_put_number(
        p->before, "processes",
        (int64_t)(p->c->before.run->processes.count + p->c->after.run->processes.count));
    json_decref(p->after);
}

void html_write_comparison(FILE *out, const html_page *before, const html_page *after,
                           const comparison *c, bool all)
{
    html_page_begin(out);
    comparison_page p = {c, add_run(out, before, c->before.run, "before", 0),
                         .cards = json_array()};
    size_t first_later = json_array_size(json_object_get(p.before, "traces"));
    p.after = add_run(out, after, c->after.run, "after", first_later);
    report_verdict now = verdict_of_run(c->after.run);
    bool is_alarming = now.kind <= VERDICT_INCOMPLETE;
    json_t *measured = measured_begin(
        p.before, verdict_kind_names[is_alarming ? now.kind : VERDICT_GAIN],
        verdict_of_comparison(c), phrase_of("After the change: %s", now.sentence.text));
    add_gains(measured, c);
    add_side(measured, "before", &c->before, p.before, 0);
    add_side(measured, "after", &c->after, p.after, first_later);
    for (change_kind kind = 0; kind < CHANGE_UNCHANGED; kind++)
        EACH (pair, c->findings[kind])
            p.changes += is_grave(pair->before) || is_grave(pair->after);
    static const char *const columns[] = {"Finding", "", "Before", "After", NULL};
    p.rows = measured_add_table(measured, "texts", columns);
    static const change_kind order[] = {CHANGE_NEW, CHANGE_FIXED, CHANGE_CHANGED, CHANGE_UNCHANGED};
    for (size_t i = 0; i < COUNT_OF(order); i++)
        EACH (pair, c->findings[order[i]])
            add_pair(&p, order[i], pair, all);
    if (p.unlisted)
        measured_add_note(measured,
                          phrase_of("%s did not fit: `--format json` has them all.",
                                    count_phrase(p.unlisted, "more finding", "more findings").text)
                              .text);
    caveat_list caveats = comparison_caveats(c);
    EACH (caveat, caveats)
        measured_add_note(measured, phrase_of("Note: %s.", *caveat).text);
    FREE_STRINGS(caveats);
    join(&p);
    html_page_end(out, p.before);
}
