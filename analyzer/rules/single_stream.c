#include "rules/fetches.h"
#include "rules/sentences.h"
#include "trace/steps.h"

#include <string.h>

/* A program whose busiest stream has less of the device's time to itself has spread its work
 * already, and has chosen how many streams it wants. */
enum { ALONE_PERCENT = 75 };
/* Work of which this much lies on one path of dependencies is serial, whatever its chains. */
enum { SERIAL_PERCENT = 80 };

static bool holds_the_work(const survey *run, uint32_t stream_index)
{
    const stream_usage *own = &run->usage.streams[stream_index];
    nanos of_device = run->usage.devices[device_of_stream(run->t, stream_index)].busy;
    return (double)(own->busy - own->overlapped) > (double)of_device * ALONE_PERCENT / 100;
}

static bool is_pinned_upload(const survey *run, uint32_t index)
{
    const call *c = &run->t->calls.items[index];
    return c->kind == CALL_COPY_ASYNC && work_of_call(run->t, c) == OP_UPLOAD &&
           !is_pageable_copy(run->t, c) &&
           (run->t->from_framework || is_python_call(run->m, index)) && is_in_steps(run->t, index);
}

static match match_call(const survey *run, const candidate *at)
{
    uint8_t chain = run->m->buffers.chain[at->index];
    if (!chain || !at->c->op_count || !holds_the_work(run, at->c->stream))
        return (match){0};
    /* Only the chains that come to a kernel count: two uploads alone share one link. */
    uint8_t *first_chain = (uint8_t *)at->state + at->c->stream;
    const operation *o = &run->t->ops.items[at->c->first_op];
    if (o->kind == OP_KERNEL && !*first_chain)
        *first_chain = chain;
    return (match){.offends = true,
                   .qualifies = (o->kind == OP_KERNEL && chain != *first_chain) ||
                                is_pinned_upload(run, at->index),
                   .held = o->end - o->start,
                   .edits = EDIT_SPLIT};
}

static void *make_first_chains(const survey *run)
{
    return NEW_ARRAY(uint8_t, run->t->streams.count);
}

/* The time that the work would take if only its buffers, its chains and the host's fetches ordered
 * it. */
static nanos longest_dependent_path(const survey *run, const finding *f)
{
    const model *m = run->m;
    nanos *done = NEW_ARRAY(nanos, run->t->calls.count);
    nanos chain_done[MOST_CHAINS + 1] = {0};
    nanos longest = 0, fetched = 0;
    const conflict *pair = m->buffers.conflicts.items;
    const conflict *end = pair + m->buffers.conflicts.count;
    EACH (index, f->calls) {
        nanos *own = &chain_done[m->buffers.chain[*index]];
        for (; pair < end && pair->later <= *index; pair++)
            *own = pair->later == *index ? MAX(*own, done[pair->earlier]) : *own;
        done[*index] = *own =
            MAX(*own, fetched) + counted_op_time(run->t, run->t->calls.items[*index].first_op);
        fetched = is_repeated_fetch(run, *index) ? *own : fetched;
        longest = MAX(longest, *own);
    }
    free(done);
    return longest;
}

static bool is_launch(const survey *run, uint32_t index)
{
    return run->t->calls.items[index].kind == CALL_LAUNCH;
}

/* The latest launch in another chain that this one does not depend on, even by way of others; or 0.
 * Chains alone do not show that, since they may meet in every lap. */
static uint32_t independent_launch(const survey *run, const finding *f, uint32_t launch)
{
    const buffer_use *use = &run->m->buffers;
    bool *needed = NEW_ARRAY(bool, run->t->calls.count);
    needed[launch] = true;
    for (size_t i = use->conflicts.count; i-- > 0;)
        needed[use->conflicts.items[i].earlier] |= needed[use->conflicts.items[i].later];
    uint32_t found = 0;
    EACH (index, f->calls)
        if (*index < launch && !needed[*index] && is_launch(run, *index) &&
            use->chain[*index] != use->chain[launch])
            found = *index;
    free(needed);
    return found;
}

/* The first launch that does not depend on the one before it, in another chain; or 0. */
static uint32_t first_free_launch(const survey *run, const finding *f)
{
    const buffer_use *use = &run->m->buffers;
    uint32_t *last_needed = NEW_ARRAY(uint32_t, run->t->calls.count);
    EACH (pair, use->conflicts) {
        uint32_t launch =
            is_launch(run, pair->earlier) ? pair->earlier : last_needed[pair->earlier];
        last_needed[pair->later] = MAX(last_needed[pair->later], launch);
    }
    uint32_t previous = 0, found = 0;
    EACH (index, f->calls) {
        if (found || !is_launch(run, *index))
            continue;
        if (last_needed[*index] < previous && use->chain[*index] != use->chain[previous])
            found = *index;
        previous = *index;
    }
    free(last_needed);
    return found;
}

static void choose_independent_example(const survey *run, finding *f)
{
    if (independent_launch(run, f, f->example))
        return;
    uint32_t other = first_free_launch(run, f);
    f->example = other ? other : f->example;
    f->dismissed = !other;
}

/* A framework orders its own kernels, but an upload of the next batch can go beside them. */
static void keep_only_uploads(const survey *run, finding *f)
{
    size_t kept = 0;
    f->held = 0;
    EACH (index, f->calls) {
        if (is_pinned_upload(run, *index)) {
            f->calls.items[kept] = f->example = *index;
            f->edits.items[kept++] = (call_edit){*index, EDIT_SKIPPED};
            f->held += counted_op_time(run->t, run->t->calls.items[*index].first_op);
        }
    }
    f->calls.count = f->edits.count = kept;
}

static void decide(const survey *run, finding *f)
{
    nanos uploading = 0, computing = 0, all = 0;
    EACH (index, f->calls) {
        uint32_t op = run->t->calls.items[*index].first_op;
        nanos time = counted_op_time(run->t, op);
        all += time;
        computing += run->t->ops.items[op].kind == OP_KERNEL ? time : 0;
        uploading += is_pinned_upload(run, *index) ? time : 0;
    }
    /* An upload that outlasts the kernels cannot be hidden behind them. */
    if (is_significant(run, uploading) && is_less_than_half(uploading, all))
        keep_only_uploads(run, f);
    else if (!is_launch(run, f->example) || !is_significant(run, computing) ||
             (double)longest_dependent_path(run, f) > (double)all * SERIAL_PERCENT / 100)
        f->dismissed = true;
    else
        choose_independent_example(run, f);
}

static void word_uploads(const survey *run, const finding *f, wording *w)
{
    w->action = "uploading the next batch in a second stream";
    w->message = format_string("These uploads sat in %s with the kernels, so the GPU did not "
                               "compute for the %s that they took.",
                               stream_phrase(run->t, run->t->calls.items[f->example].stream).text,
                               duration_text(f->held).text);
    w->fix = copy_string("Upload the next batch in another stream before this batch's kernels are "
                         "launched, and let the compute stream wait for it when its turn comes.");
}

static phrase owner_sentence(const survey *run, wording *w, uint32_t stream_index)
{
    uint32_t creator = run->t->streams.items[stream_index].created_by;
    char *library = library_of_call(run->m, creator);
    const frame *at = frame_of_call(run->m, creator);
    add_related_call(w, ROLE_STREAM_CREATION, creator);
    phrase result = {0};
    if (library)
        result = phrase_of(" The stream belongs to %.100s, which created it when called from %s.",
                           library, place_phrase(run->m, creator).text);
    else if (at->module && strstr(base_name(at->module), ".so"))
        result = phrase_of(" The stream belongs to %.100s, which created it at %s.",
                           base_name(at->module), place_phrase(run->m, creator).text);
    free(library);
    return result;
}

static void word(const survey *run, const finding *f, wording *w)
{
    if (f->edits.items[0].edits == EDIT_SKIPPED) {
        word_uploads(run, f, w);
        return;
    }
    const model *m = run->m;
    const call *c = &run->t->calls.items[f->example];
    uint32_t chains_seen = 0;
    uint32_t independent = independent_launch(run, f, f->example);
    EACH (index, f->calls)
        if (is_launch(run, *index))
            chains_seen |= 1U << m->buffers.chain[*index];
    int chains = __builtin_popcount(chains_seen);
    const demand *needs = &m->sharing.demands.items[m->sharing.ops[c->first_op].demand];
    bool fills = needs->throughput >= 1 && !is_significant(run, best_gain(&f->payoff));
    add_related_call(w, ROLE_INDEPENDENT, independent);
    w->action = "a stream for each independent chain";
    w->message = format_string(
        "This work all sat in %s, though as far as its pointers show it forms %d%s independent "
        "chains: %s here shares no written buffer with %s at %s.%s%s",
        stream_phrase(run->t, c->stream).text, chains, chains == MOST_CHAINS ? " or more" : "",
        kernel_phrase(run->t, c->function).text,
        kernel_phrase(run->t, run->t->calls.items[independent].function).text,
        place_phrase(m, independent).text, owner_sentence(run, w, c->stream).text,
        fills ? " But each such kernel covers every SM, so side by side they would only share the "
                "GPU's throughput."
              : "");
    w->fix = format_string("Give each chain a stream of its own (the gain assumes %d), with events "
                           "where chains meet. Check first that they share nothing through globals "
                           "or pointers kept in device memory, which a trace cannot show.",
                           chains);
}

static const framework_advice advice[] = {
    {FRAMEWORK_TORCH, is_for_upload, NULL,
     "Prefetch: under `with torch.cuda.stream(side)`, upload the next batch with non_blocking=True "
     "before this step's forward pass. When its turn comes, call wait_stream(side) and "
     "record_stream() on it."},
    {FRAMEWORK_TORCH, NULL, NULL,
     "Run each independent branch under `with torch.cuda.stream(s)`, join them with wait_stream(), "
     "and call record_stream() on tensors that cross."},
    {FRAMEWORK_CUPY, NULL, NULL,
     "Run each independent chain inside its own `with cupy.cuda.Stream(non_blocking=True):`."},
    {0}};

const rule single_stream_rule = {.name = "single-stream",
                                 .grouping = BY_STREAM,
                                 .confidence = CONFIDENCE_INFERRED,
                                 .explains_one_stream = true,
                                 .depends_on_timing = TIMING_ALWAYS,
                                 .needs_gpu_times = true,
                                 .prepare = make_first_chains,
                                 .match = match_call,
                                 .decide = decide,
                                 .word = word,
                                 .advice = advice};
