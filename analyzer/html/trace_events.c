/* A trace becomes three of the format's "processes": its findings, its host and its GPU. */
#include "html/trace_events.h"

#include "common/vocabulary.h"
#include "report/layout.h"

#include <inttypes.h>

/* A viewer drops a slice that overlaps another in its track without nesting inside it, so a row
 * has as many tracks as that takes. */
typedef struct {
    uint32_t id;
    VECTOR(nanos) open_until;
} track;

typedef struct {
    char *label;
    uint32_t group, order;
    bool nests;
    VECTOR(track) tracks;
} row;

typedef struct {
    uint32_t group, track;
} location;

typedef struct {
    event_file *file;
    const analysis *a;
    location *of_call;
} exporter;

enum { TRACKS_PER_ORDER = 256 };

static void begin_event(event_file *file, const char *phase, location at)
{
    fprintf(file->out, "%s{\"ph\":\"%s\",\"pid\":%" PRIu32 ",\"tid\":%" PRIu32,
            file->events++ ? ",\n" : "", phase, at.group, at.track);
}

static void write_text(FILE *out, const char *before, const char *text)
{
    json_t *value = text_value(text ? text : "");
    fputs(before, out);
    json_dumpf(value, out, JSON_ENCODE_ANY);
    json_decref(value);
}

static void write_time(FILE *out, const char *key, nanos time)
{
    fprintf(out, ",\"%s\":%s%lld.%03lld", key, time < 0 ? "-" : "", llabs(time) / 1000,
            llabs(time) % 1000);
}

static void write_label(event_file *file, const char *of, location at, const char *label,
                        uint64_t order)
{
    begin_event(file, "M", at);
    fprintf(file->out, ",\"name\":\"%s_name\"", of);
    write_text(file->out, ",\"args\":{\"name\":", label);
    fputs("}}", file->out);
    begin_event(file, "M", at);
    fprintf(file->out, ",\"name\":\"%s_sort_index\",\"args\":{\"sort_index\":%" PRIu64 "}}", of,
            order);
}

static uint32_t add_group(const exporter *e, const char *part)
{
    const trace *t = e->a->t;
    uint32_t id = ++e->file->last_id;
    write_label(e->file, "process", (location){id, id},
                phrase_of("%s: %.200s (%" PRId64 ")", part,
                          t->program ? base_name(t->program) : "process", t->pid)
                    .text,
                id);
    return id;
}

static bool takes(track *lane, bool nests, nanos start, nanos end)
{
    while (lane->open_until.count && LAST(lane->open_until) <= start)
        lane->open_until.count--;
    if (lane->open_until.count && !(nests && end <= LAST(lane->open_until)))
        return false;
    PUSH(lane->open_until, end);
    return true;
}

static location find_room(event_file *file, row *r, nanos start, nanos end)
{
    for (size_t i = 0;; i++) {
        if (i == r->tracks.count) {
            PUSH(r->tracks, (track){.id = ++file->last_id});
            write_label(file, "thread", (location){r->group, file->last_id},
                        i ? phrase_of("%s, lane %zu", r->label, i + 1).text : r->label,
                        (uint64_t)r->order * TRACKS_PER_ORDER + i);
        }
        if (takes(&r->tracks.items[i], r->nests, start, end))
            return (location){r->group, r->tracks.items[i].id};
    }
}

static void free_rows(row *rows, size_t count)
{
    for (row *r = rows; r < rows + count; r++) {
        EACH (one, r->tracks)
            free(one->open_until.items);
        free(r->tracks.items);
        free(r->label);
    }
    free(rows);
}

static void write_start(const exporter *e, nanos time)
{
    write_time(e->file->out, "ts", e->a->t->origin_ns - e->file->origin_ns + time);
}

/* Leaves the event open, inside its "args". An instant gets a length, for arrows to hold on to. */
static location begin_slice(const exporter *e, row *r, const char *category, const char *name,
                            time_span span)
{
    span.end = MAX(span.end, span.start + 1);
    location at = find_room(e->file, r, span.start, span.end);
    begin_event(e->file, "X", at);
    write_start(e, span.start);
    write_time(e->file->out, "dur", span.end - span.start);
    write_text(e->file->out, ",\"name\":", name);
    fprintf(e->file->out, ",\"cat\":\"%s\",\"args\":{", category);
    return at;
}

static time_span span_of_call(const trace *t, const call *c)
{
    return (time_span){c->start, c->returned ? c->end : MAX(c->end, t->end_ns)};
}

static void write_ranges(const exporter *e, uint32_t group)
{
    const trace *t = e->a->t;
    row *rows = NEW_ARRAY(row, t->threads.count);
    nanos last = MAX(LAST(t->calls).end, e->a->m->last_end); /* for those never closed */
    EACH_ROW (index, t->ranges) {
        const nvtx_range *range = &t->ranges.items[index];
        row *r = &rows[range->thread];
        if (!r->label)
            *r = (row){range->thread ? format_string("thread %" PRId64 " NVTX",
                                                     t->threads.items[range->thread])
                                     : copy_string("NVTX"),
                       group,
                       range->thread * 2,
                       true,
                       {0}};
        begin_slice(e, r, "nvtx", t->range_names.items[range->name],
                    (time_span){range->start, MIN(range->end, last)});
        fputs("}}", e->file->out);
    }
    free_rows(rows, t->threads.count);
}

static void write_calls(const exporter *e, uint32_t group)
{
    const trace *t = e->a->t;
    row *rows = NEW_ARRAY(row, t->threads.count);
    EACH_ROW (index, t->calls) {
        const call *c = &t->calls.items[index];
        row *r = &rows[c->thread];
        if (!r->label)
            *r = (row){.label = format_string("thread %" PRId64, t->threads.items[c->thread]),
                       .group = group,
                       .order = c->thread * 2 + 1};
        e->of_call[index] = begin_slice(e, r, "call", api_name(t, index), span_of_call(t, c));
        write_text(e->file->out, "\"site\":", place_phrase(e->a->m, index).text);
        if (e->a->m->calls[index].waited > 0)
            fprintf(e->file->out, ",\"waited_ns\":%" PRId64, e->a->m->calls[index].waited);
        if (c->result)
            fprintf(e->file->out, ",\"result\":%" PRId32, c->result);
        fputs("}}", e->file->out);
    }
    free_rows(rows, t->threads.count);
}

static void write_arrow_end(const exporter *e, const char *phase, location at, nanos time)
{
    begin_event(e->file, phase, at);
    write_start(e, time);
    fprintf(e->file->out, ",\"name\":\"issues\",\"cat\":\"flow\",\"bp\":\"e\",\"id\":%" PRIu64 "}",
            e->file->flows);
}

static void write_operation(const exporter *e, row *r, uint32_t op, const char *kernel)
{
#define EDGE_WORD(symbol, name) name,
    static const char *const edges[] = {EDGE_KINDS(EDGE_WORD)};
    const trace *t = e->a->t;
    const operation *o = &t->ops.items[op];
    const op_model *timed = &e->a->m->ops[op];
    const char *kind = operation_kind_names[o->kind];
    location at = begin_slice(e, r, kind, o->kind == OP_KERNEL ? kernel : kind,
                              (time_span){o->start, o->end});
    fprintf(e->file->out, "\"released_by\":\"%s\"", o->call ? edges[timed->release] : "unknown");
    if (timed->delay > 0)
        fprintf(e->file->out, ",\"delay_ns\":%" PRId64, timed->delay);
    if (o->bytes)
        fprintf(e->file->out, ",\"bytes\":%" PRIu64, o->bytes);
    fputs("}}", e->file->out);
    if (o->call) {
        e->file->flows++;
        write_arrow_end(e, "s", e->of_call[o->call], t->calls.items[o->call].start);
        write_arrow_end(e, "f", at, o->start);
    }
}

static void write_operations(const exporter *e, uint32_t group)
{
    const trace *t = e->a->t;
    row *rows = NEW_ARRAY(row, t->streams.count);
    phrase *kernels = NEW_ARRAY(phrase, t->functions.count);
    for (uint32_t function = 0; function < t->functions.count; function++)
        kernels[function] = kernel_phrase(t, function);
    EACH (op, e->a->m->by_start) {
        uint32_t index = t->ops.items[*op].stream;
        if (!rows[index].label)
            rows[index] =
                (row){.label = format_string("GPU %" PRId64 ", %s",
                                             t->devices.items[device_of_stream(t, index)].ordinal,
                                             stream_phrase(t, index).text),
                      .group = group,
                      .order = index};
        write_operation(e, &rows[index], *op, kernels[function_of_op(t, *op)].text);
    }
    free(kernels);
    free_rows(rows, t->streams.count);
}

/* A slice for each of its calls. Only the worst one carries the finding's words. */
static void write_finding(const exporter *e, row *r, const finding *f, const json_t *item)
{
    FILE *out = e->file->out;
    r->label = format_string("%s: %s at %s", text_of(item, "severity"), f->rule->name,
                             place_phrase(e->a->m, f->worst).text);
    EACH (index, f->calls) {
        const call *c = &e->a->t->calls.items[*index];
        begin_slice(e, r, "finding",
                    phrase_of("%s%s", f->rule->name, *index == f->worst ? " (worst)" : "").text,
                    span_of_call(e->a->t, c));
        write_text(out, "\"id\":", text_of(item, "id"));
        if (*index == f->worst) {
            write_text(out, ",\"why\":", f->message);
            write_text(out, ",\"fix\":", f->fix);
            if (f->gain != NO_TIME)
                fprintf(out, ",\"gain_ns\":%" PRId64, f->gain);
        }
        fputs("}}", out);
    }
}

static void write_findings(const exporter *e, uint32_t group)
{
    json_t *described = describe_findings(e->a);
    row *rows = NEW_ARRAY(row, e->a->findings.count + 1);
    for (uint32_t i = 0; i < e->a->findings.count; i++) {
        rows[i] = (row){.group = group, .order = i};
        if (e->file->all || flag_of(json_array_get(described, i), "shown"))
            write_finding(e, &rows[i], &e->a->findings.items[i], json_array_get(described, i));
    }
    free_rows(rows, e->a->findings.count);
    json_decref(described);
}

void begin_events(event_file *file)
{
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n", file->out);
}

void write_events(event_file *file, const analysis *a)
{
    exporter e = {file, a, NEW_ARRAY(location, a->t->calls.count)};
    write_findings(&e, add_group(&e, "Findings"));
    uint32_t host = add_group(&e, "Host");
    write_ranges(&e, host);
    write_calls(&e, host);
    write_operations(&e, add_group(&e, "GPU"));
    free(e.of_call);
}

void end_events(event_file *file)
{
    fputs("\n]}\n", file->out);
}
