#include "common/vocabulary.h"
#include "rules/frameworks.h"
#include "rules/phrases.h"
#include "rules/race_judge.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_NAMED = 4 };

static match match_call(const analysis *a, const candidate *at)
{
    uint8_t level = a->faults.level ? a->faults.level[at->index] : 0;
    /* As `held`, the level makes the surest call the finding's example. */
    return (match){.offends = level, .qualifies = level, .held = level};
}

static uint32_t other_call(const race *r)
{
    return r->cause == r->later.call ? r->earlier.call : r->later.call;
}

static phrase party_phrase(const analysis *a, uint32_t index)
{
    const call *c = &a->t->calls.items[index];
    phrase what = issues_work(c) ? work_phrase(a->t, index)
                                 : phrase_of("%s in %s", api_name(a->t, index),
                                             stream_phrase(a->t, c->stream).text);
    return phrase_of("%s (%s)", what.text, place_phrase(a->m, index).text);
}

static phrase buffer_phrase(const analysis *a, const race *r)
{
    const allocation *whole = &a->t->allocations.items[r->later.access.allocation];
    return phrase_of("the %s %s buffer %s %s", bytes_text(whole->bytes).text,
                     memory_kind_names[whole->memory], whole->created_by ? "allocated at" : "at",
                     whole->created_by ? place_phrase(a->m, whole->created_by).text
                                       : phrase_of("0x%" PRIx64, whole->address).text);
}

static phrase use_phrase(const analysis *a, const memory_use *use)
{
    const call *c = &a->t->calls.items[use->call];
    uint64_t offset = use->access.address - a->t->allocations.items[use->access.allocation].address;
    if (is_lifetime_call(c))
        return phrase_of("%s it", c->kind == CALL_FREE_ASYNC ? "the free releases"
                                                             : "the allocation creates");
    if (is_pointer(use))
        return phrase_of("%s has a pointer to byte %" PRIu64,
                         use->in_graph ? "the graph" : kernel_phrase(a->t, c->function).text,
                         offset);
    return phrase_of("the %s %s bytes %" PRIu64 " to %" PRIu64,
                     c->kind == CALL_MEMSET ? "memset" : "copy",
                     use->may_write ? "writes" : "reads", offset, offset + use->access.bytes - 1);
}

static const char *certainty_sentence(const race *r)
{
    if (!is_pointer(&r->earlier) && !is_pointer(&r->later))
        return "The ranges are exact, so the result depends on timing.";
    if (r->level == RACE_QUIET)
        return "A trace cannot show what a kernel does with a pointer, and this is often intended.";
    if (r->level == RACE_POSSIBLE)
        return "A trace cannot show which bytes a kernel touches, so this is a possible race.";
    return "If the kernel uses that pointer, the result depends on timing, however this run went.";
}

static const char *pinning_sentence(const analysis *a, const race *r)
{
    const call *earlier = &a->t->calls.items[r->earlier.call];
    if (earlier->kind == CALL_COPY && is_pageable_copy(a->t, earlier))
        return " A cudaMemcpy from pageable memory returns once its data is staged, and "
               "non-blocking streams do not wait for the rest.";
    if (earlier->kind == CALL_COPY_ASYNC ||
        a->t->calls.items[r->later.call].kind == CALL_COPY_ASYNC)
        return " The kind of host memory changes only the timing: static, stack and malloc memory "
               "are all pageable, and pinning orders nothing.";
    return "";
}

static const char *blind_spot_sentence(const trace *t)
{
    return t->cupti && strcmp(t->cupti, "active") != 0
               ? " Without CUPTI, a wait made through the driver or a static runtime is not seen."
               : "";
}

static void describe_late_use(const analysis *a, finding *f, const race *r)
{
    f->action = "this uses memory after its stream-ordered free";
    f->message = format_string("%s was issued after %s freed %s. The pool may have given that "
                               "memory to another allocation by then.",
                               party_phrase(a, r->later.call).text,
                               party_phrase(a, r->earlier.call).text, buffer_phrase(a, r).text);
    f->fix = copy_string("Free the buffer after its last use, in that stream, or in one that waits "
                         "for an event recorded after it.");
}

/* The races of this line that are as sure as its surest; returns the first. */
static const race *gather_parties(const analysis *a, finding *f, phrase *others)
{
    const race *first = NULL;
    int named = 0;
    EACH (r, a->faults.races) {
        if (a->m->sites.of_call[r->cause] != a->m->sites.of_call[f->worst] ||
            r->level != a->faults.level[f->worst] || (first && r->cause != first->cause) ||
            named++ >= MOST_NAMED)
            continue;
        first = first ? first : r;
        relate(f, "other", other_call(r));
        *others = phrase_of("%s%s%s", others->text, r == first ? "" : ", nor with ",
                            party_phrase(a, other_call(r)).text);
    }
    return first;
}

static void describe(const analysis *a, finding *f)
{
    static const char *const headlines[] = {
        [RACE_QUIET] = "two streams use one buffer in no fixed order",
        [RACE_POSSIBLE] = "a possible race: two streams use one buffer in no fixed order",
        [RACE_CERTAIN] = "a race: two streams use the same memory in no fixed order"};
    phrase others = {0};
    const race *r = gather_parties(a, f, &others);
    f->worst = r->cause;
    f->severity = r->level == RACE_CERTAIN ? SEVERITY_ERROR : SEVERITY_NOTE;
    f->always_shown = r->level == RACE_POSSIBLE;
    f->confidence =
        is_pointer(&r->earlier) || is_pointer(&r->later) ? CONFIDENCE_INFERRED : CONFIDENCE_PROVEN;
    relate(f, "allocation", a->t->allocations.items[r->later.access.allocation].created_by);
    const call *earlier = &a->t->calls.items[r->earlier.call];
    if (earlier->kind == CALL_FREE_ASYNC) {
        describe_late_use(a, f, r);
        return;
    }
    f->action = headlines[r->level];
    f->message = format_string(
        "These are unordered: no event, wait or stream orders %s with %s. In %s, %s and %s. %s%s%s",
        party_phrase(a, r->cause).text, others.text, buffer_phrase(a, r).text,
        use_phrase(a, &r->earlier).text, use_phrase(a, &r->later).text, certainty_sentence(r),
        blind_spot_sentence(a->t), pinning_sentence(a, r));
    bool torch = framework_of_call(a->t, r->later.call) == FRAMEWORK_TORCH;
    f->fix = format_string("%s cudaEventRecord(event, %s) after %s, and cudaStreamWaitEvent(%s, "
                           "event) before %s; or put both into one stream.%s",
                           r->level == RACE_CERTAIN ? "Add" : "If they touch the same bytes, add",
                           stream_phrase(a->t, earlier->stream).text,
                           place_phrase(a->m, r->earlier.call).text,
                           stream_phrase(a->t, a->t->calls.items[r->later.call].stream).text,
                           place_phrase(a->m, r->later.call).text,
                           torch ? " In PyTorch that is wait_stream(), with record_stream() on a "
                                   "tensor that another stream allocated."
                                 : "");
}

const rule unordered_access_rule = {.name = "unordered-access",
                                    .grouping = BY_SITE,
                                    .correctness = true,
                                    .match = match_call,
                                    .describe = describe};
