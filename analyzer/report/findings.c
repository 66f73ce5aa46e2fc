/* Findings and their sites, as JSON. */
#include "report/document.h"

#include "common/map.h"
#include "rules/phrases.h"
#include "trace/scope.h"

#include <inttypes.h>

enum { MOST_TIMELINES = 3 };

static json_t *describe_frame(const char *role, const char *api_text, const frame *f)
{
    char *function =
        f->function && !f->python ? short_function_name(f->function) : copy_string(f->function);
    json_t *described = json_pack(
        "{s:s, s:o, s:o, s:o, s:o, s:o, s:o}", "role", role, "api", text_value(api_text), "file",
        text_value(f->file), "line", f->file && f->line ? json_integer(f->line) : json_null(),
        "function", text_value(function), "module", text_value(f->module), "offset",
        f->module && !f->python ? json_integer(f->offset) : json_null());
    free(function);
    return described;
}

json_t *describe_site(const model *m, const char *role, uint32_t index)
{
    uint32_t blamed = m->sites.sites.items[m->sites.of_call[index]].frame;
    json_t *described = describe_frame(role, api_name(m->t, index), &m->t->frames.items[blamed]);
    char *library = library_of_call(m, index);
    char *ranges = ranges_at(m->t, m->t->calls.items[index].thread, m->t->calls.items[index].start);
    json_object_set_new(described, "library", text_value(library));
    json_object_set_new(described, "range", text_value(ranges));
    free(library);
    free(ranges);
    return described;
}

static json_t *describe_sites(const analysis *a, const finding *f)
{
    json_t *sites = json_pack("[o]", describe_site(a->m, "cause", f->worst));
    EACH (other, f->related)
        json_array_append_new(sites, describe_site(a->m, other->role, other->call));
    uint32_t entry = a->m->sites.library_frame[a->t->calls.items[f->worst].stack];
    if (entry) {
        json_t *inside =
            describe_frame("library", api_name(a->t, f->worst), &a->t->frames.items[entry]);
        json_object_set(inside, "library", json_object_get(json_array_get(sites, 0), "library"));
        json_object_set_new(inside, "range", json_null());
        json_array_append_new(sites, inside);
    }
    return sites;
}

/* Taken from what the grouping is by, and never from which call happened to cost most. */
static uint64_t identity_of(const analysis *a, const finding *f)
{
    const site_table *table = &a->m->sites;
    uint32_t index = f->calls.items[0];
    if (f->rule->grouping != BY_STREAM)
        return f->rule->grouping == BY_SITE ? table->sites.items[table->of_call[index]].identity
                                            : 0;
    const stream *streams = a->t->streams.items;
    const stream *own = &streams[a->t->calls.items[index].stream];
    uint64_t nth = 0;
    for (const stream *other = streams + 1; other < own; other++)
        nth += other->kind == own->kind &&
               table->of_call[other->created_by] == table->of_call[own->created_by];
    return hash_mix(
        hash_mix(table->sites.items[table->of_call[own->created_by]].identity, own->kind), nth);
}

static json_t *finding_id(const analysis *a, const finding *f)
{
    if (f->rule->grouping == BY_PROCESS)
        return json_string(f->rule->name);
    return json_sprintf("%s-%010" PRIx64, f->rule->name, identity_of(a, f) >> 24);
}

/* A note is shown if it says why streams that could have overlapped did not. */
static bool is_shown(const analysis *a, const finding *f)
{
    if (f->is_spoken_for)
        return false;
    if (f->rule->correctness)
        return f->severity == SEVERITY_ERROR || f->always_shown;
    if (f->severity != SEVERITY_NOTE || (!has_gpu_times(a->m) && !f->held))
        return true;
    if (!is_significant(a, f->held) || f->rule->explains)
        return is_significant(a, f->held);
    EACH (other, a->findings)
        if (other->severity == SEVERITY_WARNING)
            return false;
    const device_usage *on =
        &a->usage.devices[device_of_stream(a->t, a->t->calls.items[f->worst].stream)];
    return f->rule == &single_stream_rule ||
           (a->m->working_streams > 1 && on->overlapped * 10 < on->busy &&
            f->held * 4 > model_span(a->m));
}

static bool deserves_timeline(const analysis *a, const finding *f)
{
    if (f->severity != SEVERITY_WARNING || best_gain(f) == NO_TIME || f->is_spoken_for)
        return false;
    size_t better = 0;
    EACH (other, a->findings) {
        better += other->severity != SEVERITY_NOTE && !other->is_spoken_for &&
                  (other->gain > f->gain || (other->gain == f->gain && other < f));
        if (better == MOST_TIMELINES)
            return false;
    }
    return true;
}

static json_t *describe_finding(const analysis *a, const finding *f)
{
    static const char *const severities[] = {"note", "warning", "error"};
    static const char *const confidences[] = {"observed", "proven", "inferred"};
    json_t *needs = json_array();
    EACH (other, f->needs)
        json_array_append_new(needs, finding_id(a, &a->findings.items[*other]));
    uint64_t bytes = 0;
    EACH (index, f->calls) {
        const call *c = &a->t->calls.items[*index];
        if (f->rule != &host_bound_rule && !f->rule->correctness && f->rule->grouping == BY_SITE &&
            (c->kind == CALL_COPY || c->kind == CALL_COPY_ASYNC))
            bytes += bytes_of_call(a->t, c);
    }
    json_t *described = json_pack(
        "{s:o, s:s, s:s, s:s, s:I, s:o, s:o, s:I, s:o, s:o, s:o, s:o, s:b}", "id", finding_id(a, f),
        "rule", f->rule->name, "severity", severities[f->severity], "confidence",
        confidences[f->confidence], "count", (json_int_t)f->calls.count, "gain_ns",
        time_value(f->gain), "joint_gain_ns", time_value(f->joint_gain), "held_ns",
        (json_int_t)f->held, "needs", needs, "message", text_value(f->message), "fix",
        text_value(f->fix), "sites", describe_sites(a, f), "shown", is_shown(a, f));
    json_object_update_new(
        described,
        json_pack("{s:s, s:b, s:i, s:I, s:I, s:I}", "_action", f->action, "_explains",
                  f->rule->correctness || (f->rule->explains && f->gain != NO_TIME), "_severity",
                  (int)f->severity, "_bytes", (json_int_t)bytes, "_span_ns",
                  (json_int_t)model_span(a->m), "_recorded_ns", (json_int_t)a->t->origin_ns));
    if (f->rule->grouping == BY_SITE)
        json_object_set_new(
            described, "_place",
            json_integer(
                (json_int_t)(hash_text(0, place_phrase(a->m, f->calls.items[0]).text) >> 48)));
    if (f->rule->grouping == BY_STREAM)
        json_object_set_new(
            described, "_stream",
            json_string(stream_phrase(a->t, a->t->calls.items[f->worst].stream).text));
    json_object_set_new(described, "_companions", json_integer((json_int_t)f->companions));
    json_object_set_new(described, "upper_bound", json_boolean(f->upper_bound));
    if (deserves_timeline(a, f))
        json_object_set_new(described, "_timeline", describe_timeline(a, f));
    return described;
}

json_t *describe_findings(const analysis *a)
{
    json_t *findings = json_array();
    EACH (f, a->findings)
        json_array_append_new(findings, describe_finding(a, f));
    return findings;
}
