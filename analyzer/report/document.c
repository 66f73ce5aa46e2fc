/* One process's part of the report: what was recorded, what was not, and where the time went. */
#include "report/document.h"

#include "common/text.h"

#include <inttypes.h>
#include <string.h>

json_t *text_value(const char *text)
{
    json_t *value = text ? json_string(text) : json_null();
    if (!value) {
        char *spelt = printable(text);
        value = json_string(spelt);
        free(spelt);
    }
    return value;
}

json_t *time_value(nanos time)
{
    return time == NO_TIME ? json_null() : json_integer(time);
}

json_t *edge_counts_value(const uint64_t counts[EDGE_KIND_COUNT])
{
#define EDGE_NAME(symbol, name) name,
    static const char *const names[] = {EDGE_KINDS(EDGE_NAME)};
    json_t *object = json_object();
    for (edge_kind kind = 0; kind < EDGE_KIND_COUNT; kind++)
        if (counts[kind])
            json_object_set_new(object, names[kind], json_integer((json_int_t)counts[kind]));
    return object;
}

static bool equals(const char *text, const char *expected)
{
    return text && !strcmp(text, expected);
}

static bool records_gpu(const trace *t)
{
    return equals(t->cupti, "active") || t->kernel_count || t->copy_count;
}

static int64_t missing_records(const trace *t)
{
    int64_t without_record = 0;
    EACH (c, t->calls)
        without_record += records_gpu(t) && lacks_gpu_record(t, c);
    return t->dropped_calls + MAX(t->dropped_gpu_records, without_record);
}

static void add_caveat(json_t *caveats, char *text)
{
    json_array_append_new(caveats, text_value(text));
    free(text);
}

static void add_recording_caveats(json_t *caveats, const trace *t)
{
    size_t windows = t->windows.count - 1;
    const char *end = equals(t->window_ended_by, "max-size") ? " The trace reached its size limit."
                      : equals(t->window_ended_by, "other-profiler")
                          ? " Then another profiler took CUPTI."
                          : "";
    if (!windows)
        return;
    time_span all = {t->windows.items[1].start, LAST(t->windows).end};
    if (all.start == all.end) {
        add_caveat(caveats, format_string("No work was recorded, because recording never began: "
                                          "the run may have been shorter than its delay.%s",
                                          end));
        return;
    }
    add_caveat(caveats,
               format_string("Only %s of the run %s recorded, from %s to %s.%s%s",
                             windows == 1 ? "one part" : "parts", windows == 1 ? "was" : "were",
                             duration_text(all.start).text,
                             all.end < t->end_ns ? duration_text(all.end).text : "the end", end,
                             windows == 1 ? "" : " The time between them counts as host work."));
}

static json_t *describe_caveats(const analysis *a, int64_t missing)
{
    const trace *t = a->t;
    json_t *caveats = json_array();
    if (!records_gpu(t)) {
        const char *why = equals(t->cupti, "off")       ? "was switched off"
                          : equals(t->cupti, "taken")   ? "was taken by another tool"
                          : equals(t->cupti, "missing") ? "was not found"
                                                        : "did not start";
        bool detailed = t->cupti_detail && !equals(t->cupti, "off");
        add_caveat(
            caveats,
            format_string("CUPTI %s%s%s%s, so the trace has no GPU times, overlap, lazy loads or "
                          "gains, and only the calls made to a shared CUDA runtime (nvcc -cudart "
                          "shared). `cuwhy doctor` says how to get it.",
                          why, detailed ? " (" : "", detailed ? t->cupti_detail : "",
                          detailed ? ")" : ""));
    } else if (t->cupti && !equals(t->cupti, "active")) {
        add_caveat(caveats,
                   format_string("CUPTI was lost during the run (%s), so the GPU times end there.",
                                 t->cupti_detail ? t->cupti_detail : t->cupti));
    }
    if (t->unsupported_rules)
        add_caveat(caveats, copy_string(t->unsupported_rules));
    if (t->dropped_calls)
        add_caveat(caveats,
                   copy_string("Calls were dropped, so no claim is made about missing order."));
    if (t->python && !equals(t->python, "on"))
        add_caveat(caveats, format_string("Python frames are %s.", t->python));
    if (equals(t->state, "died"))
        add_caveat(
            caveats,
            copy_string(
                "The process did not exit normally, so its last GPU records may be missing."));
    else if (!equals(t->state, "closed"))
        add_caveat(caveats, copy_string("The trace was not closed: the process is still running, "
                                        "or the writer was stopped."));
    if (missing)
        add_caveat(caveats,
                   format_string("At least %" PRId64 " %s missing: dropped, or of work that "
                                 "had not finished when the trace ended.",
                                 missing, missing == 1 ? "record is" : "records are"));
    add_recording_caveats(caveats, t);
    if (a->collectives)
        add_caveat(caveats, format_string(
                                "%" PRIu64
                                " NCCL kernel%s took %s, part of which is waiting for other ranks.",
                                a->collectives, a->collectives == 1 ? "" : "s",
                                duration_text(a->collective_time).text));
    bool managed = false;
    EACH (item, t->accesses)
        managed |= item->memory == MEMORY_MANAGED;
    if (managed)
        add_caveat(caveats, copy_string("The program uses managed memory. Its migration is not "
                                        "modelled, and counts as kernel time."));
    return caveats;
}

static json_t *describe_devices(const analysis *a)
{
    json_t *devices = json_array();
    for (size_t index = 0; index < a->t->devices.count; index++) {
        const device *d = &a->t->devices.items[index];
        const device_usage *used = &a->usage.devices[index];
        if (used->streams)
            json_array_append_new(
                devices,
                json_pack("{s:o, s:o, s:o, s:I, s:I, s:i, s:i}", "uuid", text_value(d->uuid),
                          "device", index ? json_integer(d->ordinal) : json_null(), "name",
                          text_value(d->name), "busy_ns", (json_int_t)used->busy, "overlapped_ns",
                          (json_int_t)used->overlapped, "streams", (int)used->streams,
                          "most_streams_at_once", (int)used->most_at_once));
    }
    return devices;
}

static json_t *describe_critical_path(const model *m)
{
    critical_path path = find_critical_path(m);
    return json_pack("{s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:o}", "operations",
                     (json_int_t)path.operations, "kernel_ns", (json_int_t)path.kernels, "copy_ns",
                     (json_int_t)path.copies, "call_ns", (json_int_t)path.calls, "host_work_ns",
                     (json_int_t)path.host_work, "latency_ns", (json_int_t)path.latency,
                     "host_waits", (json_int_t)path.host_waits, "released_by",
                     edge_counts_value(path.edges));
}

json_t *describe_analysis(const analysis *a, const char *path)
{
    const trace *t = a->t;
    bool timed = a->m->judged_ops;
    int64_t missing = missing_records(t);
    json_t *process =
        json_pack("{s:o, s:o, s:o, s:b, s:I, s:I, s:o, s:o}", "path", text_value(path), "pid",
                  t->pid ? json_integer(t->pid) : json_null(), "program", text_value(t->program),
                  "complete", equals(t->state, "closed") && !missing, "dropped_records",
                  (json_int_t)missing, "calls", (json_int_t)t->calls.count - 1, "kernels",
                  records_gpu(t) ? json_integer((json_int_t)t->kernel_count) : json_null(),
                  "copies", records_gpu(t) ? json_integer((json_int_t)t->copy_count) : json_null());
    const struct {
        const char *key;
        nanos time;
    } times[] = {{"span_ns", model_span(a->m)},           {"gpu_work_ns", a->usage.gpu_work},
                 {"inferred_ns", a->usage.inferred},      {"wait_ns", a->usage.waits},
                 {"host_work_ns", a->usage.host_work},    {"untraced_span_ns", a->untraced_span},
                 {"total_gain_ns", a->total_gain},        {"replay_error_ns", a->replay_error},
                 {"unexplained_ns", a->usage.unexplained}};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        json_object_set_new(process, times[i].key, time_value(timed ? times[i].time : NO_TIME));
    json_object_update_new(
        process, json_pack("{s:o, s:o, s:o, s:o, s:I, s:I, s:b, s:I}", "host", text_value(t->host),
                           "rank", t->rank < 0 ? json_null() : json_integer(t->rank), "scope",
                           text_value(t->scope), "cupti", text_value(t->cupti), "_from_ns",
                           (json_int_t)t->origin_ns + a->m->first_start, "_to_ns",
                           (json_int_t)t->origin_ns + a->m->last_end, "_may_use_mps",
                           t->may_use_mps, "_matching_ranges", (json_int_t)t->matching_ranges));
    json_object_set_new(process, "caveats", describe_caveats(a, missing));
    json_object_set_new(process, "critical_path",
                        timed ? describe_critical_path(a->m) : json_null());
    json_object_set_new(process, "failed_calls", describe_failures(a->m));
    json_object_set_new(process, "devices", describe_devices(a));
    json_object_set_new(process, "streams", describe_streams(a));
    return json_pack("{s:o, s:o}", "trace", process, "findings", describe_findings(a));
}
