#include "rules/phrases.h"

/* Fewer launches than this would not repay building a graph. */
enum { FEWEST_LAUNCHES = 64 };

static match match_call(const analysis *a, const candidate *at)
{
    const call_model *before = &a->m->calls[at->timed->previous];
    bool in_a_run = at->c->kind != CALL_GRAPH_LAUNCH && at->c->op_count == 1 && !at->timed->hold &&
                    !(at->timed->facts & FACT_LOADS) && at->timed->gap < HOST_WORK &&
                    a->m->graph.work_node[at->timed->previous] && !before->hold;
    const stream_usage *own = &a->usage.streams[at->c->stream];
    if (!in_a_run || own->released_by[EDGE_ISSUE] * 4 < own->kernels)
        return (match){0};
    const operation *o = &a->t->ops.items[at->c->first_op];
    nanos idle = at->timed->gap + time_in_call(at->c) - (o->end - o->start);
    bool starved =
        at->c->kind == CALL_LAUNCH && idle > 0 && a->m->ops[at->c->first_op].release == EDGE_ISSUE;
    return (match){.offends = starved,
                   .qualifies = starved && at->offenders + 1 >= FEWEST_LAUNCHES,
                   .held = idle,
                   .edits = EDIT_GRAPHED};
}

static void describe(const analysis *a, finding *f)
{
    const trace *t = a->t;
    nanos running = 0;
    nanos issuing = 0;
    nanos *idle_at_site = NEW_ARRAY(nanos, a->m->sites.sites.count);
    EACH (index, f->calls) {
        const call *c = &t->calls.items[*index];
        nanos ran = t->ops.items[c->first_op].end - t->ops.items[c->first_op].start;
        nanos issued = a->m->calls[*index].gap + time_in_call(c);
        running += ran;
        issuing += issued;
        /* One slow launch says little among thousands, so the costliest line is named. */
        idle_at_site[a->m->sites.of_call[*index]] += issued - ran;
        if (idle_at_site[a->m->sites.of_call[*index]] > idle_at_site[a->m->sites.of_call[f->worst]])
            f->worst = *index;
    }
    free(idle_at_site);
    f->action = "replaying these launches as a CUDA graph";
    f->message = format_string("These kernels in %s ran for %s on average, while the host took %s "
                               "to issue each, so the GPU "
                               "kept waiting for the next launch. More streams would not help.",
                               stream_phrase(t, t->calls.items[f->worst].stream).text,
                               duration_text(running / (nanos)f->calls.count).text,
                               duration_text(issuing / (nanos)f->calls.count).text);
    f->fix = copy_string(
        "Capture one lap with cudaStreamBeginCapture and replay it with cudaGraphLaunch, or "
        "fuse the kernels. The gain leaves out the one-off cost of building the graph.");
}

const rule launch_bound_rule = {.name = "launch-bound",
                                .grouping = BY_STREAM,
                                .needs_gpu_times = true,
                                .match = match_call,
                                .describe = describe};
