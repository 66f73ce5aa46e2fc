#include "rules/phrases.h"
#include "rules/queued.h"

static bool lacked_engine(const operation *o, const op_model *timed)
{
    return is_copy(o->kind) && (timed->release == EDGE_ENGINE || timed->release == EDGE_QUEUE);
}

static match match_call(const analysis *a, const candidate *at)
{
    return match_queued(a->m, at->c, lacked_engine);
}

static void describe(const analysis *a, finding *f)
{
    const trace *t = a->t;
    uint32_t op = longest_queued(a->m, &t->calls.items[f->worst], lacked_engine);
    const op_model *timed = &a->m->ops[op];
    relate(f, "waited-for", t->ops.items[timed->cause].call);
    f->action = "these copies took turns on one engine";
    f->message = format_string(
        "Copies in one direction share one engine and one link, whatever their "
        "streams, so %s waited %s, last for %s.",
        op_phrase(t, op).text, duration_text(timed->delay).text, op_phrase(t, timed->cause).text);
    f->fix =
        copy_string("None as far as streams go. A copy can overlap kernels and copies in the other "
                    "direction; beyond that, only moving fewer bytes helps.");
}

const rule copy_engine_rule = {.name = "copy-engine",
                               .grouping = BY_SITE,
                               .explains = true,
                               .needs_gpu_times = true,
                               .match = match_call,
                               .describe = describe};
