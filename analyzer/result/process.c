/* One process's result: who it was, and where its time went. */
#include "result/describe.h"

#include "result/text.h"
#include "rules/significance.h"

enum {
    /* Runs that the model explains have a few percent of error and of unexplained time at most. */
    POOR_FIT_PERCENT = 10,
    /* The gaps between kernels that run back to back take up to about a tenth of the time. */
    GPU_BOUND_PERCENT = 90,
    /* To be called the limit, kernels that compute must make up this much of the GPU's work.
     * Copies, and collectives that wait, keep it busy too. */
    MOST_PERCENT = 75,
    /* Streams that overlap less than this take turns. */
    TAKING_TURNS_PERCENT = 10
};

static void describe_identity(process_result *process, const trace *t, const char *path)
{
    arena *memory = &process->memory;
    process->path = result_copy_text(memory, path);
    process->program = result_copy_text(memory, t->program);
    process->host = result_copy_text(memory, t->host);
    process->scope = result_copy_text(memory, t->scope);
    process->pid = t->pid ? t->pid : NO_NUMBER;
    process->rank = t->rank < 0 ? NO_NUMBER : t->rank;
    process->may_use_mps = t->may_use_mps;
    process->matching_ranges = (int64_t)t->matching_ranges;
}

static nanos if_timed(const model *m, nanos time)
{
    return m->gpu.judged_ops ? time : NO_TIME;
}

/* The devices' and streams' busy times count only judged work, and the span's parts count all. */
static nanos work_from_outside(const model *m)
{
    nanos all = 0, judged = 0;
    nanos all_reached = m->span.start, judged_reached = m->span.start;
    EACH (op, m->gpu.by_start) {
        const operation *o = &m->t->ops.items[*op];
        if (o->kind == OP_HOST_FUNCTION)
            continue;
        nanos end = MIN(end_with_children(m, *op), m->span.end);
        all += MAX(0, counted_between(m->t, MAX(o->start, all_reached), end));
        all_reached = MAX(all_reached, end);
        if (is_judged(m->t, *op)) {
            judged += MAX(0, counted_between(m->t, MAX(o->start, judged_reached), end));
            judged_reached = MAX(judged_reached, end);
        }
    }
    return all - judged;
}

static bool exceeds(nanos part, int percent, nanos whole)
{
    return (double)part * 100 > (double)whole * percent;
}

static void describe_times(process_result *process, const analysis *a)
{
    const model *m = a->m;
    process->origin_ns = m->t->origin_ns;
    process->from_ns = m->t->origin_ns + m->span.start;
    process->to_ns = m->t->origin_ns + m->span.end;
    process->span = if_timed(m, model_span(m));
    process->gpu_work = if_timed(m, a->survey.usage.gpu_work);
    process->inferred = if_timed(m, a->survey.usage.inferred);
    process->waits = if_timed(m, a->survey.usage.waits);
    process->host_work = if_timed(m, a->survey.usage.host_work);
    process->unexplained = if_timed(m, a->survey.usage.unexplained);
    process->untraced_span = if_timed(m, a->unedited.untraced_span);
    process->total_gain = if_timed(m, a->total_gain);
    process->replay_error = if_timed(m, a->unedited.replay_error);
    if (process->span == NO_TIME)
        return;
    process->critical_path = find_critical_path(m);
    process->other_work = m->t->scope ? work_from_outside(m) : 0;
    nanos misfit = MAX(llabs(known_or_zero(process->replay_error)), process->unexplained);
    process->fits_poorly = exceeds(misfit, POOR_FIT_PERCENT, process->span);
}

/* The GPU may have had room for more, even if no rule knows why it did not get any. */
static bool streams_take_turns(const trace *t, const usage *used)
{
    nanos all = 0, overlapped = 0;
    bool one_does_most = false;
    EACH_ROW (index, t->streams) {
        const stream_usage *s = &used->streams[index];
        all += s->busy;
        overlapped += s->overlapped;
        one_does_most |=
            exceeds(s->busy, MOST_PERCENT, used->devices[device_of_stream(t, index)].busy);
    }
    return !one_does_most && !exceeds(overlapped, TAKING_TURNS_PERCENT, all);
}

static bool is_gpu_the_limit(const process_result *process, const analysis *a)
{
    const steps_result *steps = &process->steps;
    const critical_path *path = &process->critical_path;
    if (!steps_fill_the_span(process) || !steps->count || process->fits_poorly ||
        findings_count(process->findings, SEVERITY_WARNING) ||
        process->total_gain >= significant_part(process->span))
        return false;
    return exceeds(steps->gpu_work, GPU_BOUND_PERCENT, steps->mean) &&
           exceeds(path->kernels, MOST_PERCENT, path->kernels + path->copies) &&
           exceeds(process->kernel_time - a->survey.collectives.time, MOST_PERCENT,
                   process->gpu_work - process->other_work) &&
           !streams_take_turns(a->t, &a->survey.usage);
}

static bool lacks_lines(const process_result *process, const model *m, const code_border *border)
{
    EACH (f, process->findings) {
        const site_result *cause = finding_cause(f);
        frame_names names = names_of_frame(frame_of_call(m, cause->call));
        if (f->shown && !cause->file && known_or_zero(cause->offset) &&
            owner_of_frame(border, &names) == FRAME_USER)
            return true;
    }
    return false;
}

static void describe_devices(process_result *process, const trace *t, const usage *all)
{
    VECTOR(device_result) devices = {0};
    for (size_t index = 0; index < t->devices.count; index++) {
        const device *d = &t->devices.items[index];
        const device_usage *used = &all->devices[index];
        if (used->streams)
            PUSH(devices, (device_result){.ordinal = index ? d->ordinal : NO_NUMBER,
                                          .uuid = result_copy_text(&process->memory, d->uuid),
                                          .name = result_copy_text(&process->memory, d->name),
                                          .busy = used->busy,
                                          .overlapped = used->overlapped,
                                          .streams = used->streams,
                                          .most_streams_at_once = used->most_at_once});
    }
    KEEP_LIST(&process->memory, process->devices, devices);
}

void process_describe(process_result *process, const analysis *a, const char *path, size_t index,
                      const result_request *request)
{
    describe_identity(process, a->t, path);
    describe_times(process, a);
    describe_devices(process, a->t, &a->survey.usage);
    coverage_describe(process, a->t, a->survey.collectives.count, a->survey.collectives.time);
    failures_describe(process, a->m, &request->options->border);
    steps_describe(process, a->m);
    top_kernels_describe(process, a->m);
    if (request->with_streams)
        streams_describe(process, a->m, &a->survey.usage);
    findings_describe(process, a, index, request->with_pictures);
    worth_describe(process, &(live_process){index, process, a->m, a, &request->options->border});
    course_describe(process, a);
    process->gpu_is_limit = is_gpu_the_limit(process, a);
    process->lacks_lines = lacks_lines(process, a->m, &request->options->border);
}
