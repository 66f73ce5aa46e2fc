/* A GPU runs one process at a time, in slices of a few milliseconds. Another process's slice makes
 * a kernel start late, or falls inside it and stretches it. */
#include "rules/sentences.h"
#include "trace/observations.h"

#include "common/map.h"

#include <inttypes.h>

/* The tracer looks for other processes twice a second, so an answer holds for this long. */
#define LOOK_INTERVAL MILLISECONDS(500)
/* A process that draws a desktop shows a few percent. A lower load proves nothing either way: on an
 * H100 in a virtual machine, NVML gave 0% for a process that took half of the time. */
enum { BUSY_PERCENT = 5 };
/* Switching to another process and back takes longer than this, even for a tiny kernel. */
#define SHORTEST_TURN MICROSECONDS(200)
/* Fewer delays than this could be equally long by chance. */
enum { FEWEST_TURNS = 8 };
/* Whole slices are equally long, to within this share. */
enum { SLICE_SPREAD_PERCENT = 20 };
/* A whole slice cost 2.4 ms on an H100. Those of other GPUs are not far shorter, and several
 * processes' slices in a row are seldom four times as long. */
#define SHORTEST_SLICE MILLISECONDS(1)
#define LONGEST_SLICE MILLISECONDS(10)

static bool is_known_busy(const observation *other)
{
    return other->amount >= BUSY_PERCENT;
}

/* Of the other processes at that time, the busiest; or NULL if there was none. */
static const observation *neighbour_during(const trace *t, time_span span)
{
    observation_list near =
        observations_during(t, OBSERVED_OTHER_PROCESS,
                            (time_span){span.start - 2 * LOOK_INTERVAL, span.end + LOOK_INTERVAL});
    const observation *busiest = NULL;
    EACH (seen, near)
        if (seen->end + LOOK_INTERVAL >= span.start && (!busiest || seen->amount > busiest->amount))
            busiest = seen;
    return busiest;
}

static const observation *neighbour_of_op(const model *m, uint32_t op)
{
    const operation *o = &m->t->ops.items[op];
    return neighbour_during(m->t, (time_span){o->start - MAX(0, m->timing.ops[op].lag), o->end});
}

/* Without what the process's own kernels and page faults added. */
static nanos time_alone(const model *m, uint32_t op)
{
    nanos paging = m->paging ? m->paging[op].stalled : 0;
    return MAX(1, m->sharing.ops[op].body + m->sharing.ops[op].tail - paging);
}

static uint64_t twin_key(const model *m, uint32_t op)
{
    const operation *o = &m->t->ops.items[op];
    return hash_mix(hash_mix(o->shape, o->graph_node), m->sites.of_call[o->call]);
}

/* Kernels vary for many reasons, but only time slices add the same time again and again. */
static bool look_like_slices(const nanos *delays, size_t count)
{
    VECTOR(nanos) turns = {0};
    for (size_t i = 0; i < count; i++)
        if (delays[i])
            PUSH(turns, delays[i]);
    nanos alike = 0;
    if (turns.count >= FEWEST_TURNS) {
        SORT(turns, by_nanos);
        nanos usual = turns.items[turns.count / 2];
        EACH (turn, turns)
            alike += usual >= SHORTEST_SLICE && usual <= LONGEST_SLICE &&
                     llabs(*turn - usual) <= usual / (100 / SLICE_SPREAD_PERCENT);
    }
    free(turns.items);
    return is_most_of(alike, (nanos)turns.count);
}

/* A slice ends at whatever kernel is running. Delays that spare most of the work come from the
 * delayed kernels' own data. */
static bool strike_any_kernel(const model *m, const nanos *delays)
{
    const trace *t = m->t;
    map struck = {0};
    EACH_ROW (op, t->ops)
        if (delays[op])
            map_put(&struck, twin_key(m, op), 1);
    nanos of_struck = 0, all = 0;
    EACH_ROW (op, t->ops) {
        if (t->ops.items[op].kind != OP_KERNEL)
            continue;
        nanos own = MAX(0, time_alone(m, op) - delays[op]);
        all += own;
        of_struck += map_get(&struck, twin_key(m, op)) ? own : 0;
    }
    map_free(&struck);
    return of_struck * 2 >= all;
}

/* By kernel: how late it started, and how much longer it ran than the quickest of its like. */
static nanos *measure_delays(const model *m)
{
    const trace *t = m->t;
    map quickest = {0};
    EACH_ROW (op, t->ops) {
        if (t->ops.items[op].kind != OP_KERNEL)
            continue;
        nanos so_far = (nanos)map_get(&quickest, twin_key(m, op));
        if (!so_far || time_alone(m, op) < so_far)
            map_put(&quickest, twin_key(m, op), (uint64_t)time_alone(m, op));
    }
    nanos *delays = NEW_LARGE_ARRAY(nanos, t->ops.count);
    EACH_ROW (op, t->ops) {
        if (t->ops.items[op].kind != OP_KERNEL || !t->ops.items[op].call)
            continue;
        nanos late = m->timing.ops[op].release == EDGE_EARLY ? 0 : MAX(0, m->timing.ops[op].lag);
        nanos delay = late + time_alone(m, op) - (nanos)map_get(&quickest, twin_key(m, op));
        delays[op] = delay >= SHORTEST_TURN ? delay : 0;
    }
    map_free(&quickest);
    return delays;
}

/* Long kernels are all stretched alike, so none stands out. But where the two loads add up to more
 * than the whole time they must have met, and each then had half of the GPU. */
static nanos certain_stretch(const survey *run, uint32_t op, int64_t busy_percent)
{
    double own = (double)run->usage.gpu_work / (double)MAX(1, model_span(run->m));
    double met = own + (double)MIN(100, busy_percent) / 100 - 1;
    nanos time = time_alone(run->m, op);
    return met > 0 && time > LONGEST_SLICE ? (nanos)((double)time * met / own / 2) : 0;
}

/* By operation: the time that it lost to another process. */
static void *find_losses(const survey *run)
{
    const trace *t = run->t;
    if (!neighbour_during(t, run->m->span))
        return NULL;
    nanos *losses = measure_delays(run->m);
    bool sliced = look_like_slices(losses, t->ops.count) && strike_any_kernel(run->m, losses);
    EACH_ROW (op, t->ops) {
        const observation *other =
            t->ops.items[op].kind == OP_KERNEL ? neighbour_of_op(run->m, op) : NULL;
        if (!other || (!is_known_busy(other) && !sliced))
            losses[op] = 0;
        else if (is_known_busy(other))
            losses[op] = MAX(losses[op], certain_stretch(run, op, other->amount));
    }
    return losses;
}

static match match_call(const survey *run, const candidate *at)
{
    (void)run;
    const nanos *losses = at->state;
    nanos lost = 0;
    if (losses)
        EACH_OP (op, at->c)
            lost += losses[op];
    return (match){.offends = lost > 0, .qualifies = lost > 0, .held = lost};
}

static const observation *culprit(const survey *run)
{
    return neighbour_during(run->t, run->m->span);
}

static void decide(const survey *run, finding *f)
{
    f->remedy = REMEDY_UNMEASURED;
    const observation *other = culprit(run);
    if (!is_known_busy(other))
        f->confidence = CONFIDENCE_INFERRED;
    else /* It cannot have taken more time than it used. */
        f->held = MIN(f->held, model_span(run->m) / 100 * MIN(100, other->amount));
}

static void word(const survey *run, const finding *f, wording *w)
{
    const observation *other = culprit(run);
    phrase who = other->subject > 0 ? phrase_of("Process %" PRId64, other->subject)
                                    : phrase_of("Another process");
    phrase evidence =
        !is_known_busy(other)
            ? phrase_of("had a context on the same GPU. The driver showed no load for it, but "
                        "equally long delays recur here. Unless the kernels' own work varies like "
                        "that, the two took turns")
            : phrase_of("kept the same GPU up to %" PRId64 "%% busy", other->amount);
    int64_t launches = counted_calls(run->t, &f->calls);
    w->action = "having the GPU to itself";
    w->message = format_string(
        "%s %s. The kernels of %" PRId64
        " launch%s started late or ran long, by about %s in all. This "
        "line is only the one that lost most. Other findings' times and gains are less sure.",
        who.text, evidence.text, launches, launches == 1 ? "" : "es", duration_text(f->held).text);
    w->fix = format_string(
        "Run on a GPU of its own, which CUDA_VISIBLE_DEVICES selects; nvidia-smi lists each GPU's "
        "processes.%s",
        run->t->may_use_mps ? ""
                            : " If the processes must share one, MPS lets their kernels run side "
                              "by side.");
}

const rule shared_gpu_rule = {.name = "shared-gpu",
                              .grouping = BY_PROCESS,
                              .depends_on_timing = TIMING_ALWAYS,
                              .baseline_format = 2,
                              .needs_gpu_times = true,
                              .prepare = find_losses,
                              .match = match_call,
                              .decide = decide,
                              .word = word};
