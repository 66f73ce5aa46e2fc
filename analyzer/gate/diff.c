#include "gate/diff.h"

#include "common/text.h"
#include "gate/gate.h"

#include <inttypes.h>
#include <string.h>

static char *place_key(const json_t *item)
{
    const json_t *cause = cause_of(item);
    const char *file = text_of(cause, "file");
    const char *function = text_of(cause, "function");
    if (!file)
        return copy_string(text_of(item, "id"));
    return format_string("%s %s:%" PRId64 " %s", text_of(item, "rule"), base_name(file),
                         number_of(cause, "line"), function ? function : "");
}

static json_t *index_by_id(const json_t *findings)
{
    json_t *by_id = json_object();
    EACH_JSON (item, findings)
        json_object_set(by_id, text_of(item, "id"), item);
    return by_id;
}

typedef struct {
    json_t *earlier, *later; /* by id: the findings that have no partner yet */
    json_t *pairs;           /* by the earlier finding's id: the later one */
} pairing;

static bool pair_up(pairing *p, const json_t *item, json_t *twin)
{
    const char *id = text_of(item, "id");
    if (!twin || !json_object_get(p->earlier, id) || json_object_del(p->later, text_of(twin, "id")))
        return false;
    json_object_del(p->earlier, id);
    json_object_set(p->pairs, id, twin);
    return true;
}

/* An id numbers the like calls in a function, so adding or removing one renumbers those after it.
 * Where that has left an id without a partner, the line is the better guide. */
static void pair_renumbered(pairing *p, const json_t *earlier, const json_t *later)
{
    json_t *by_place = json_object();
    EACH_JSON (item, later) {
        char *key = place_key(item);
        json_object_set(by_place, key, item);
        free(key);
    }
    for (bool progress = true; progress;) {
        progress = false;
        EACH_JSON (item, earlier) {
            char *key = place_key(item);
            json_t *twin = json_object_get(by_place, key);
            free(key);
            if (twin && !(json_object_get(p->later, text_of(item, "id")) &&
                          json_object_get(p->earlier, text_of(twin, "id"))))
                progress |= pair_up(p, item, twin);
        }
    }
    json_decref(by_place);
}

static pairing pair_findings(const json_t *earlier, const json_t *later)
{
    pairing p = {index_by_id(earlier), index_by_id(later), json_object()};
    pair_renumbered(&p, earlier, later);
    EACH_JSON (item, earlier)
        pair_up(&p, item, json_object_get(p.later, text_of(item, "id")));
    return p;
}

static json_t *public_part(json_t *item)
{
    json_t *copy = json_object();
    for (void *at = json_object_iter(item); at; at = json_object_iter_next(item, at))
        if (*json_object_iter_key(at) != '_')
            json_object_set(copy, json_object_iter_key(at), json_object_iter_value(at));
    return copy;
}

static bool has_changed(const json_t *was, const json_t *now)
{
    nanos moved = llabs(number_of(was, "gain_ns") - number_of(now, "gain_ns"));
    return number_of(was, "_severity") != number_of(now, "_severity") ||
           number_of(was, "count") != number_of(now, "count") ||
           moved > number_of(was, "_span_ns") / 50;
}

/* Of the findings that are gone or have become harmless. */
static nanos predict_gain(const json_t *before, const json_t *pairs)
{
    nanos total = time_of(before, "total_gain_ns");
    nanos sum = 0;
    size_t removed = 0;
    bool any_remains = false;
    EACH_JSON (item, json_object_get(before, "findings")) {
        const json_t *twin = json_object_get(pairs, text_of(item, "id"));
        bool mattered = number_of(item, "_severity") != SEVERITY_NOTE;
        bool gone = !twin || (mattered && number_of(twin, "_severity") == SEVERITY_NOTE);
        nanos gain = time_of(item, "gain_ns");
        if (gain == NO_TIME && number_of(item, "_companions"))
            gain = number_of(item, "joint_gain_ns") / (number_of(item, "_companions") + 1);
        if (gain == NO_TIME)
            continue;
        any_remains |= mattered && !gone;
        removed += gone && mattered;
        sum += gone ? gain : 0;
    }
    if (total == NO_TIME || (!removed && !sum))
        return NO_TIME;
    /* Gains do not add, and only all fixes together have been replayed. */
    return removed > 1 && !any_remains ? total : MIN(sum, total);
}

/* NO_TIME unless every process that did GPU work has that figure. */
static nanos longest(const json_t *report, const char *key)
{
    nanos found = NO_TIME;
    EACH_JSON (process, json_object_get(report, "traces")) {
        if (time_of(process, key) == NO_TIME && time_of(process, "span_ns") != NO_TIME)
            return NO_TIME;
        found = MAX(found, time_of(process, key));
    }
    return found;
}

static json_t *describe_side(const json_t *report)
{
    json_t *paths = json_array();
    json_int_t kernels = 0;
    bool complete = true;
    const char *scope = NULL;
    EACH_JSON (process, json_object_get(report, "traces")) {
        json_array_append(paths, json_object_get(process, "path"));
        kernels += number_of(process, "kernels");
        complete &= flag_of(process, "complete");
        scope = scope ? scope : text_of(process, "scope");
    }
    return json_pack("{s:o, s:b, s:o, s:I, s:o, s:o, s:O}", "paths", paths, "complete", complete,
                     "scope", text_value(scope), "kernels", kernels, "span_ns",
                     time_value(longest(report, "span_ns")), "untraced_span_ns",
                     time_value(longest(report, "untraced_span_ns")), "total_gain_ns",
                     json_object_get(report, "total_gain_ns"));
}

static void add_findings(json_t *diff, const json_t *earlier, const json_t *pairs, json_t *unpaired)
{
    json_object_update_new(
        diff, json_pack("{s:[], s:[], s:[], s:[]}", "fixed", "new", "changed", "unchanged"));
    EACH_JSON (item, earlier) {
        json_t *twin = json_object_get(pairs, text_of(item, "id"));
        const char *group = !twin ? "fixed" : has_changed(item, twin) ? "changed" : "unchanged";
        json_array_append_new(
            json_object_get(diff, group),
            twin ? json_pack("{s:o, s:o}", "before", public_part(item), "after", public_part(twin))
                 : public_part(item));
    }
    for (void *at = json_object_iter(unpaired); at; at = json_object_iter_next(unpaired, at))
        json_array_append_new(json_object_get(diff, "new"),
                              public_part(json_object_iter_value(at)));
}

json_t *compare_reports(const json_t *before, const json_t *after)
{
    const json_t *earlier = json_object_get(before, "findings");
    pairing p = pair_findings(earlier, json_object_get(after, "findings"));

    const char *key = "untraced_span_ns";
    if (longest(before, key) == NO_TIME || longest(after, key) == NO_TIME)
        key = "span_ns";
    nanos was = longest(before, key), now = longest(after, key);
    json_t *diff =
        json_pack("{s:i, s:o, s:o, s:s, s:o, s:o}", "version", 1, "before", describe_side(before),
                  "after", describe_side(after), "measure", key, "real_gain_ns",
                  time_value(was == NO_TIME || now == NO_TIME ? NO_TIME : was - now),
                  "predicted_gain_ns", time_value(predict_gain(before, p.pairs)));
    add_findings(diff, earlier, p.pairs, p.later);
    json_decref(p.earlier);
    json_decref(p.later);
    json_decref(p.pairs);
    return diff;
}
