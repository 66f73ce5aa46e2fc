#include "rules/phrases.h"

#include <string.h>

/* A program that spreads its work over several streams has chosen how many it wants. */
static bool holds_the_work(const analysis *a, uint32_t stream_index)
{
    const stream_usage *own = &a->usage.streams[stream_index];
    nanos of_device = a->usage.devices[device_of_stream(a->t, stream_index)].busy;
    return (own->busy - own->overlapped) * 4 > of_device * 3;
}

static match match_call(const analysis *a, const candidate *at)
{
    uint8_t lane = a->m->lane[at->index];
    if (!lane || !at->c->op_count || !holds_the_work(a, at->c->stream))
        return (match){0};
    /* Only the chains that come to a kernel count: two uploads alone share one link. */
    uint8_t *first_lane = (uint8_t *)at->state + at->c->stream;
    const operation *o = &a->t->ops.items[at->c->first_op];
    if (o->kind == OP_KERNEL && !*first_lane)
        *first_lane = lane;
    return (match){.offends = true,
                   .qualifies = o->kind == OP_KERNEL && lane != *first_lane,
                   .held = o->end - o->start,
                   .edits = EDIT_SPLIT};
}

static void *make_first_lanes(const analysis *a)
{
    return NEW_ARRAY(uint8_t, a->t->streams.count);
}

static phrase owner_sentence(const analysis *a, finding *f, uint32_t stream_index)
{
    uint32_t creator = a->t->streams.items[stream_index].created_by;
    char *library = library_of_call(a->m, creator);
    const frame *at =
        &a->t->frames.items[a->m->sites.sites.items[a->m->sites.of_call[creator]].frame];
    relate(f, "stream-creation", creator);
    phrase result = {0};
    if (library)
        result = phrase_of(" The stream belongs to %.100s, which created it when called from %s.",
                           library, place_phrase(a->m, creator).text);
    else if (at->module && strstr(base_name(at->module), ".so"))
        result = phrase_of(" The stream belongs to %.100s, which created it at %s.",
                           base_name(at->module), place_phrase(a->m, creator).text);
    free(library);
    return result;
}

static void describe(const analysis *a, finding *f)
{
    const model *m = a->m;
    const call *c = &a->t->calls.items[f->worst];
    uint32_t lanes = 0;
    uint32_t independent = 0;
    EACH (index, f->calls) {
        if (a->t->calls.items[*index].kind != CALL_LAUNCH)
            continue;
        lanes |= 1U << m->lane[*index];
        if (*index < f->worst && m->lane[*index] != m->lane[f->worst])
            independent = *index;
    }
    int chains = __builtin_popcount(lanes);
    const demand *needs = &m->demands.items[m->ops[c->first_op].demand];
    bool fills = needs->throughput >= 1 && !is_significant(a, best_gain(f));
    relate(f, "independent", independent);
    f->confidence = CONFIDENCE_INFERRED;
    f->action = "a stream for each independent chain";
    f->message =
        format_string("This work all sat in %s, though as far as its pointers show it forms %d%s "
                      "independent chains: "
                      "%s here shares no written buffer with %s at %s.%s%s",
                      stream_phrase(a->t, c->stream).text, chains,
                      chains == LANE_COUNT ? " or more" : "", kernel_phrase(a->t, c->function).text,
                      kernel_phrase(a->t, a->t->calls.items[independent].function).text,
                      place_phrase(m, independent).text, owner_sentence(a, f, c->stream).text,
                      fills ? " But each such kernel covers every SM, so side by side they would "
                              "only share the GPU's throughput."
                            : "");
    f->fix = format_string(
        "Give each chain a stream of its own (the gain assumes %d), with events where "
        "chains meet. Check first that they share nothing through globals or pointers "
        "kept in device memory, which a trace cannot show.",
        chains);
}

const rule single_stream_rule = {.name = "single-stream",
                                 .grouping = BY_STREAM,
                                 .needs_gpu_times = true,
                                 .prepare = make_first_lanes,
                                 .match = match_call,
                                 .describe = describe};
