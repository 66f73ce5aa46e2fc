#include "rules/capture.h"
#include "rules/sentences.h"

/* On an H100's host, a graph of 10 kernels took 0.2 ms to instantiate and upload, and one of 1,000
 * took 5.8 ms. */
#define GRAPH_COST MICROSECONDS(150)
#define NODE_COST MICROSECONDS(6)
/* PyTorch asks for three steps of warm-up on a side stream before the one that is captured. */
enum { STEPS_TO_CAPTURE = 4 };
/* If fewer of a stream's kernels waited for their launch, the host mostly kept ahead of it. */
enum { STARVED_PERCENT = 25 };

static match match_call(const survey *run, const candidate *at)
{
    uint32_t before = previous_call(run->m, at->index);
    bool in_a_run = at->c->kind != CALL_GRAPH_LAUNCH && at->c->op_count == 1 && !at->hold.kind &&
                    !at->hold.loads && at->timed->gap < HOST_WORK &&
                    run->m->graph.work_node[before] && !hold_of(run->m, before);
    const stream_usage *own = &run->usage.streams[at->c->stream];
    if (!in_a_run || own->released_by[EDGE_ISSUE] * 100 < own->kernels * STARVED_PERCENT)
        return (match){0};
    const operation *o = &run->t->ops.items[at->c->first_op];
    nanos idle = at->timed->gap + time_in_call(at->c) - (o->end - o->start);
    bool starved = at->c->kind == CALL_LAUNCH && idle > 0 &&
                   run->m->timing.ops[at->c->first_op].release == EDGE_ISSUE;
    return (match){.offends = starved,
                   .qualifies = starved && at->nth >= FEWEST_LAUNCHES,
                   .held = idle,
                   .edits = EDIT_GRAPHED};
}

static nanos kernel_time(const survey *run, uint32_t index)
{
    const operation *o = &run->t->ops.items[run->t->calls.items[index].first_op];
    return o->end - o->start;
}

static nanos issue_time(const survey *run, uint32_t index)
{
    return run->m->timing.calls[index].gap + time_in_call(&run->t->calls.items[index]);
}

static nanos mean_of(const survey *run, const finding *f, nanos (*time)(const survey *, uint32_t))
{
    nanos sum = 0;
    EACH (index, f->calls)
        sum += time(run, *index);
    return sum / (nanos)f->calls.count;
}

/* generate() has a setting that removes what blocks a capture, and then captures. */
static bool is_eager_decoding(const survey *run, const finding *f, capture_outlook outlook)
{
    return outlook != CAPTURE_IS_DONE &&
           stack_of_call(run->m, f->example)->call_topic == TOPIC_GENERATING;
}

/* One slow launch says little among thousands, so the costliest line is shown. */
static void decide(const survey *run, finding *f)
{
    const uint32_t *site_of = run->m->sites.of_call;
    nanos *idle_at_site = NEW_ARRAY(nanos, run->m->sites.sites.count);
    EACH (index, f->calls) {
        idle_at_site[site_of[*index]] += issue_time(run, *index) - kernel_time(run, *index);
        if (idle_at_site[site_of[*index]] > idle_at_site[site_of[f->example]])
            f->example = *index;
    }
    free(idle_at_site);

    capture_check check = check_capture(&run->captures, &f->calls);
    f->blocked_by = check.blockers;
    if (check.outlook != CAPTURE_WORKS) {
        f->remedy = is_eager_decoding(run, f, check.outlook) ? REMEDY_UNMEASURED : REMEDY_NONE;
        return;
    }
    nanos capture = (nanos)check.nodes * mean_of(run, f, issue_time);
    f->one_off = GRAPH_COST + (nanos)check.nodes * NODE_COST +
                 capture * (is_python_call(run->m, f->example) ? STEPS_TO_CAPTURE : 1);
}

static void word(const survey *run, const finding *f, wording *w)
{
    static const struct {
        const char *action, *fix;
    } by_outlook[] = {
        [CAPTURE_WORKS] = {"replaying these launches as a CUDA graph",
                           "Capture a lap with cudaStreamBeginCapture (or a hundred launches, if "
                           "laps are short), in a stream other than the default one, and replay it "
                           "with cudaGraphLaunch; or fuse the kernels. A graph repeats its "
                           "arguments, so keep what changes from lap to lap in device memory."},
        [CAPTURE_IS_CUT] =
            {"the GPU waits for launches, and a CUDA graph cannot be captured yet",
             "The calls listed below wait or block among the launches, which a capture does not "
             "allow. Remove them first, or launch fewer and larger kernels."},
        [CAPTURE_SHAPES_CHANGE] = {"the GPU waits for launches, and a CUDA graph would not fit",
                                   "The kernels or their sizes change from step to step, and a "
                                   "graph repeats them. Make the shapes fixed first (a decoder "
                                   "needs a static cache), or give each launch more work."},
        [CAPTURE_IS_DONE] = {
            "the GPU waits for launches that run outside the graphs",
            "The steps launch CUDA graphs already, and these kernels are not in them. Move their "
            "lines into the compiled or captured code, if their shapes are fixed."}};
    capture_check check = check_capture(&run->captures, &f->calls);
    free(check.blockers.items);
    w->action = by_outlook[check.outlook].action;
    w->message = format_string(
        "These kernels in %s ran for %s on average, while the host took %s to issue each, so the "
        "GPU kept waiting for the next launch. More streams would not help.",
        stream_phrase(run->t, run->t->calls.items[f->example].stream).text,
        duration_text(mean_of(run, f, kernel_time)).text,
        duration_text(mean_of(run, f, issue_time)).text);
    if (is_eager_decoding(run, f, check.outlook)) {
        w->action = "decoding with a static cache";
        w->fix = copy_string("Pass cache_implementation=\"static\" to generate(), which then "
                             "compiles the decoding step and replays it as a CUDA graph. Compiling "
                             "takes tens of seconds, once. A larger batch helps too.");
        return;
    }
    w->fix = copy_string(by_outlook[check.outlook].fix);
    if (check.outlook == CAPTURE_WORKS && check.has_waits)
        w->assumption =
            copy_string(" Leave the loop's waits and blocking copies outside the graph.");
}

static bool is_outside_generate(const model *m, uint32_t index)
{
    return stack_of_call(m, index)->call_topic != TOPIC_GENERATING;
}

static const framework_advice advice[] = {
    {FRAMEWORK_TORCH, is_outside_generate, NULL,
     "Use CUDA graphs: torch.compile(mode=\"reduce-overhead\"), or torch.cuda.graph() around one "
     "step, with its inputs copied into fixed tensors and Adam made with capturable=True. "
     "A larger batch helps too."},
    {FRAMEWORK_CUPY, NULL, NULL,
     "Fuse the operations with @cupy.fuse(), or capture one lap with stream.begin_capture() and "
     "end_capture(), and replay it with graph.launch()."},
    {FRAMEWORK_JAX, NULL, NULL,
     "Put the whole step under one jax.jit, and the loop into jax.lax.scan."},
    {0}};

const rule launch_bound_rule = {.name = "launch-bound",
                                .grouping = BY_STREAM,
                                .depends_on_timing = TIMING_ALWAYS,
                                .needs_gpu_times = true,
                                .match = match_call,
                                .decide = decide,
                                .word = word,
                                .advice = advice};
