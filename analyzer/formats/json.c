#include "formats/json.h"

#include "common/vocabulary.h"
#include "formats/verdict.h"

/* Members may be added without raising these. */
enum { REPORT_VERSION = 1, COMPARISON_VERSION = 1 };

static json_t *json_of_site(const site_result *s)
{
    if (!s->call)
        return json_null();
    json_t *object = json_object();
    json_put_text(object, "role", site_role_names[s->role]);
    json_put_text(object, "api", s->api);
    json_put_text(object, "file", s->file);
    json_put_number(object, "line", s->line);
    json_put_text(object, "function", s->function);
    json_put_text(object, "module", s->module);
    json_put_number(object, "offset", s->offset);
    json_put_text(object, "library", s->library);
    json_put_text(object, "range", s->range);
    json_t *via = json_put_array(object, "via");
    EACH (inner, s->via) {
        json_t *item = json_object();
        json_put_text(item, "file", inner->file);
        json_put_number(item, "line", inner->line);
        json_put_text(item, "function", inner->function);
        json_array_append_new(via, item);
    }
    json_put_text(object, "operator", s->operator_name);
    return object;
}

json_t *json_of_finding(const run_result *run, const finding_result *f)
{
    json_t *object = json_object();
    json_put_text(object, "id", f->id);
    json_put_text(object, "rule", f->rule);
    json_put_text(object, "severity", severity_names[f->severity]);
    json_put_text(object, "confidence", confidence_names[f->confidence]);
    json_put_number(object, "count", f->count);
    json_put_number(object, "gain_ns", f->most_gain);
    json_put_number(object, "joint_gain_ns", f->joint_gain);
    json_put_number(object, "held_ns", f->held);
    json_put_number(object, "gain_per_step_ns", f->gain_per_step);
    json_put_number(object, "one_off_ns", f->one_off);
    json_t *blockers = json_put_array(object, "blocked_by");
    EACH (s, f->blocked_by)
        json_array_append_new(blockers, json_of_site(s));
    json_t *needs = json_put_array(object, "needs");
    EACH (other, f->needs)
        json_array_append_new(needs, json_of_text(run->findings.items[*other].id));
    json_put_text(object, "message", f->message);
    json_put_text(object, "fix", f->fix);
    json_t *sites = json_put_array(object, "sites");
    EACH (s, f->sites)
        json_array_append_new(sites, json_of_site(s));
    json_put_flag(object, "shown", f->shown && !f->crowded_out);
    json_put_flag(object, "upper_bound", f->upper_bound);
    json_put_number(object, "processes", f->processes);
    json_put_number(object, "least_gain_ns", f->least_gain);
    json_t *ranks = json_put_array(object, "ranks");
    EACH (rank, f->ranks)
        json_array_append_new(ranks, json_of_number(*rank));
    return object;
}

static json_t *json_of_edge_counts(const uint64_t counts[EDGE_KIND_COUNT])
{
    json_t *object = json_object();
    for (edge_kind kind = 0; kind < EDGE_KIND_COUNT; kind++)
        if (counts[kind])
            json_put_number(object, edge_kind_names[kind], (int64_t)counts[kind]);
    return object;
}

static json_t *json_of_critical_path(const critical_path *path)
{
    json_t *object = json_object();
    json_put_number(object, "operations", (int64_t)path->operations);
    json_put_number(object, "kernel_ns", path->kernels);
    json_put_number(object, "copy_ns", path->copies);
    json_put_number(object, "call_ns", path->calls);
    json_put_number(object, "host_work_ns", path->host_work);
    json_put_number(object, "latency_ns", path->latency);
    json_put_number(object, "host_waits", (int64_t)path->host_waits);
    json_put(object, "released_by", json_of_edge_counts(path->edges));
    return object;
}

static json_t *json_of_failure(const failure_result *failure)
{
    json_t *object = json_object();
    json_put_text(object, "api", failure->site.api);
    json_put_number(object, "result", failure->code);
    json_put_text(object, "name", failure->name);
    json_put_number(object, "count", failure->count);
    json_put(object, "site", json_of_site(&failure->site));
    json_put_flag(object, "expected", failure->expected);
    return object;
}

static json_t *json_of_steps(const steps_result *steps)
{
    if (!steps || !steps->count)
        return json_null();
    json_t *object = json_object();
    json_put_number(object, "count", steps->count);
    json_put(object, "site", json_of_site(&steps->site));
    json_put_number(object, "median_ns", steps->median);
    json_put_number(object, "mean_ns", steps->mean);
    json_put_number(object, "untraced_ns", steps->untraced);
    json_t *parts = json_put_array(object, "parts");
    EACH (part, steps->parts) {
        json_t *item = json_object();
        json_put_text(item, "name", part->name);
        json_put(item, "site", json_of_site(&part->site));
        json_put_number(item, "ns", part->time);
        json_array_append_new(parts, item);
    }
    return object;
}

static json_t *json_of_kernel(const kernel_result *kernel)
{
    json_t *object = json_object();
    json_put_text(object, "name", kernel->name);
    json_put(object, "site", json_of_site(&kernel->site));
    json_put_number(object, "count", kernel->count);
    json_put_number(object, "total_ns", kernel->total);
    return object;
}

static json_t *json_of_device(const device_result *d)
{
    json_t *object = json_object();
    json_put_text(object, "uuid", d->uuid);
    json_put_number(object, "device", d->ordinal);
    json_put_text(object, "name", d->name);
    json_put_number(object, "busy_ns", d->busy);
    json_put_number(object, "overlapped_ns", d->overlapped);
    json_put_number(object, "streams", d->streams);
    json_put_number(object, "most_streams_at_once", d->most_streams_at_once);
    return object;
}

static json_t *json_of_work(const work_result *work)
{
    json_t *object = json_object();
    json_put_number(object, "count", work->count);
    json_put_text(object, "name", work->name);
    json_put(object, "site", json_of_site(&work->site));
    return object;
}

static json_t *json_of_wait(const wait_result *wait)
{
    json_t *object = json_object();
    json_put_number(object, "count", wait->count);
    json_put_text(object, "kind", wait_kind_names[wait->kind]);
    json_put_number(object, "stream", wait->stream);
    json_put(object, "site", json_of_site(&wait->site));
    json_put(object, "source", json_of_site(&wait->source));
    return object;
}

static json_t *json_of_stream(const stream_result *s)
{
    json_t *object = json_object();
    json_put_number(object, "stream", s->id);
    json_put_number(object, "device", s->device);
    json_put_text(object, "kind", stream_kind_names[s->kind]);
    json_put_number(object, "priority", s->priority);
    json_put(object, "creator", json_of_site(&s->creator));
    json_put_number(object, "kernels", s->kernels);
    json_put_number(object, "copies", s->copies);
    json_put_number(object, "busy_ns", s->busy);
    json_put_number(object, "overlapped_ns", s->overlapped);
    json_put(object, "released_by", json_of_edge_counts(s->released_by));
    json_t *work = json_put_array(object, "work");
    EACH (item, s->work)
        json_array_append_new(work, json_of_work(item));
    json_t *waits = json_put_array(object, "waits");
    EACH (item, s->waits)
        json_array_append_new(waits, json_of_wait(item));
    json_put_number(object, "unlisted", s->unlisted);
    return object;
}

static json_t *json_of_process(const process_result *process, size_t most_failures,
                               bool with_expected, bool in_full)
{
    json_t *object = json_object();
    json_put_text(object, "path", process->path);
    json_put_number(object, "pid", process->pid);
    json_put_text(object, "program", process->program);
    json_put_flag(object, "complete", process->complete);
    json_put_number(object, "dropped_records", process->dropped_records);
    json_put_number(object, "calls", process->calls);
    json_put_number(object, "analysed_calls", process->analysed_calls);
    json_put_number(object, "kernels", process->kernels);
    json_put_number(object, "copies", process->copies);
    json_put_number(object, "span_ns", process->span);
    json_put_number(object, "gpu_work_ns", process->gpu_work);
    json_put_number(object, "inferred_ns", process->inferred);
    json_put_number(object, "wait_ns", process->waits);
    json_put_number(object, "host_work_ns", process->host_work);
    json_put_number(object, "untraced_span_ns", process->untraced_span);
    json_put_number(object, "total_gain_ns", process->total_gain);
    json_put_number(object, "replay_error_ns", process->replay_error);
    json_put_number(object, "unexplained_ns", process->unexplained);
    json_put_flag(object, "poor_fit", process->fits_poorly);
    json_put_flag(object, "gpu_bound", process->gpu_is_limit);
    json_put(object, "steps", json_of_steps(&process->steps));
    json_t *kernels = json_put_array(object, "top_kernels");
    EACH (kernel, process->top_kernels)
        json_array_append_new(kernels, json_of_kernel(kernel));
    json_put_text(object, "host", process->host);
    json_put_number(object, "rank", process->rank);
    json_put_text(object, "scope", process->scope);
    json_put_text(object, "cupti", process->cupti);
    json_t *caveats = json_put_array(object, "caveats");
    EACH (caveat, process->caveats)
        json_array_append_new(caveats, json_of_text(*caveat));
    if (in_full)
        json_put(object, "critical_path",
                 process->span == NO_TIME ? json_null()
                                          : json_of_critical_path(&process->critical_path));
    json_t *failures = json_put_array(object, "failed_calls");
    EACH (failure, process->failures)
        if ((with_expected || !failure->expected) && json_array_size(failures) < most_failures)
            json_array_append_new(failures, json_of_failure(failure));
    json_t *devices = json_put_array(object, "devices");
    EACH (d, process->devices)
        json_array_append_new(devices, json_of_device(d));
    if (!in_full)
        return object;
    json_put_array(object, "streams"); /* see write_with_streams */
    json_t *others = json_put_array(object, "shared_gpu_with");
    EACH (pid, process->shared_gpu_with)
        json_array_append_new(others, json_of_number(*pid));
    return object;
}

json_t *json_of_process_summary(const process_result *process, size_t most_failures,
                                bool with_expected)
{
    return json_of_process(process, most_failures, with_expected, false);
}

json_t *json_of_unreadable(const run_result *run)
{
    json_t *files = json_array();
    EACH (file, run->unreadable) {
        json_t *object = json_object();
        json_put_text(object, "path", file->path);
        json_put_text(object, "problem", file->problem);
        json_array_append_new(files, object);
    }
    return files;
}

static json_t *json_of_rank(const job_result *job, const rank_result *rank)
{
    json_t *object = json_object();
    json_put_number(object, "rank", rank->rank);
    json_put_number(object, "trace", (int64_t)rank->process);
    json_put_number(object, "like_rank", job->ranks.items[rank->like].rank);
    json_put_number(object, "own_ns", rank->own);
    json_put_number(object, "waiting_ns", rank->waiting);
    json_put_number(object, "transfer_ns", rank->transfer);
    json_put_number(object, "critical_path_ns", rank->on_critical_path);
    json_put_number(object, "clock_error_ns", rank->clock_error);
    return object;
}

static json_t *json_of_job(const job_result *job)
{
    json_t *object = json_object();
    json_put_number(object, "size", job->size);
    json_put_number(object, "hosts", job->hosts);
    json_t *missing = json_put_array(object, "missing_ranks");
    EACH (rank, job->missing)
        json_array_append_new(missing, json_of_number(*rank));
    json_put_flag(object, "shares_gpus", job->shares_gpus);
    json_put_number(object, "collectives", job->collectives);
    json_put_number(object, "steps", job->steps);
    json_put_number(object, "step_ns", job->step);
    json_put_number(object, "untraced_step_ns", job->untraced_step);
    json_put_number(object, "gain_per_step_ns", job->gain_per_step);
    json_put_number(object, "exposed_ns", job->exposed);
    json_put_number(object, "hidden_ns", job->hidden);
    json_t *ranks = json_put_array(object, "ranks");
    EACH (rank, job->ranks)
        json_array_append_new(ranks, json_of_rank(job, rank));
    return object;
}

static void write_stream(FILE *out, const stream_result *s)
{
    json_t *object = json_of_stream(s);
    char *text = checked(json_dumps(object, JSON_INDENT(2)));
    for (char *rest = text; rest;)
        fprintf(out, "\n        %s", strsep(&rest, "\n"));
    free(text);
    json_decref(object);
}

/* A program may make a stream for each request, and as a tree each takes ten times its text. So the
 * streams are written one by one into the report's empty lists. Those are found by their
 * indentation, which no string can imitate, since its line breaks are escaped. */
static void write_with_streams(FILE *out, json_t *report, const run_result *run)
{
    static const char opening[] = "\n      \"streams\": [";
    char *text = checked(json_dumps(report, JSON_INDENT(2)));
    json_decref(report);
    const char *written = text, *next = strstr(text, "\n  \"traces\": [");
    EACH (process, run->processes) {
        next = strstr(next, opening) + strlen(opening);
        fwrite(written, 1, (size_t)(next - written), out);
        written = next;
        EACH (s, process->streams) {
            write_stream(out, s);
            fputs(s == &LAST(process->streams) ? "\n      " : ",", out);
        }
    }
    fprintf(out, "%s\n", written);
    free(text);
}

static json_t *json_of_verdict(const run_result *run)
{
    report_verdict v = verdict_of_run(run);
    json_t *object = json_object();
    json_put_text(object, "kind", verdict_kind_names[v.kind]);
    json_put_text(object, "sentence", v.sentence.text);
    json_put_flag(object, "per_step", v.pace.per_step);
    json_put_number(object, "traced_ns", v.pace.traced);
    json_put_number(object, "time_ns", v.pace.time);
    json_put_number(object, "with_fixes_ns", v.with_fixes);
    json_put_number(object, "fixes", v.fixes);
    return object;
}

void json_write_report(FILE *out, const run_result *run)
{
    json_t *report = json_object();
    json_put_number(report, "version", REPORT_VERSION);
    json_put(report, "verdict", json_of_verdict(run));
    json_t *traces = json_put_array(report, "traces");
    EACH (process, run->processes)
        json_array_append_new(traces, json_of_process(process, SIZE_MAX, true, true));
    json_put(report, "unreadable", json_of_unreadable(run));
    json_t *jobs = json_put_array(report, "jobs");
    EACH (job, run->jobs)
        json_array_append_new(jobs, json_of_job(job));
    json_put_number(report, "total_gain_ns", run->total_gain);
    json_t *findings = json_put_array(report, "findings");
    EACH (f, run->findings)
        json_array_append_new(findings, json_of_finding(run, f));
    write_with_streams(out, report, run);
}

static json_t *json_of_compared_run(const compared_run *side)
{
    json_t *object = json_object();
    json_t *paths = json_put_array(object, "paths");
    EACH (process, side->run->processes)
        json_array_append_new(paths, json_of_text(process->path));
    json_put(object, "unreadable", json_of_unreadable(side->run));
    json_put_flag(object, "complete", side->complete);
    json_put_flag(object, "abridged", side->is_abridged);
    json_put_text(object, "scope", side->scope);
    json_put_number(object, "kernels", side->kernels);
    json_put_number(object, "span_ns", side->span);
    json_put_number(object, "untraced_span_ns", side->untraced_span);
    json_put_number(object, "total_gain_ns", side->run->total_gain);
    json_put(object, "steps", json_of_steps(side->steps));
    return object;
}

/* A finding that only one of the runs has stands alone. */
static json_t *json_of_pair(const comparison *c, const finding_pair *pair)
{
    if (!pair->after)
        return json_of_finding(c->before.run, pair->before);
    if (!pair->before)
        return json_of_finding(c->after.run, pair->after);
    json_t *object = json_object();
    json_put(object, "before", json_of_finding(c->before.run, pair->before));
    json_put(object, "after", json_of_finding(c->after.run, pair->after));
    return object;
}

void json_write_comparison(FILE *out, const comparison *c)
{
    json_t *object = json_object();
    json_put_number(object, "version", COMPARISON_VERSION);
    json_put(object, "before", json_of_compared_run(&c->before));
    json_put(object, "after", json_of_compared_run(&c->after));
    json_put_text(object, "measure", c->by_untraced_span ? "untraced_span_ns" : "span_ns");
    json_put_number(object, "real_gain_ns", c->real_gain);
    json_put_number(object, "predicted_gain_ns", c->predicted_gain);
    json_put_flag(object, "same_work", c->same_work);
    json_put_number(object, "real_gain_per_step_ns", c->real_gain_per_step);
    json_put_number(object, "predicted_gain_per_step_ns", c->predicted_gain_per_step);
    for (change_kind kind = 0; kind < CHANGE_KIND_COUNT; kind++) {
        json_t *group = json_put_array(object, change_kind_names[kind]);
        EACH (pair, c->findings[kind])
            json_array_append_new(group, json_of_pair(c, pair));
    }
    json_write_document(out, object);
}
