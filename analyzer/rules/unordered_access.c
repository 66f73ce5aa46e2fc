#include "common/vocabulary.h"
#include "rules/sentences.h"

#include <inttypes.h>

/* A sentence that names more calls cannot be read. */
enum { MOST_NAMED = 4 };

static match match_call(const survey *run, const candidate *at)
{
    uint8_t level = run->faults.level ? run->faults.level[at->index] : 0;
    /* As `held`, the level makes the surest call the finding's example. */
    return (match){.offends = level, .qualifies = level, .held = level};
}

static uint32_t other_call(const race *r)
{
    return r->cause == r->later.call ? r->earlier.call : r->later.call;
}

static phrase party_phrase(const survey *run, uint32_t index)
{
    const call *c = &run->t->calls.items[index];
    phrase what = issues_work(c) ? work_phrase(run->t, index)
                                 : phrase_of("%s in %s", api_name(run->t, index),
                                             stream_phrase(run->t, c->stream).text);
    return phrase_of("%s (%s)", what.text, place_phrase(run->m, index).text);
}

static phrase buffer_phrase(const survey *run, const race *r)
{
    const allocation *whole = &run->t->allocations.items[r->later.access.allocation];
    return phrase_of("the %s %s buffer %s %s", bytes_text(whole->bytes).text,
                     memory_kind_names[whole->memory], whole->created_by ? "allocated at" : "at",
                     whole->created_by ? place_phrase(run->m, whole->created_by).text
                                       : phrase_of("0x%" PRIx64, whole->address).text);
}

static phrase use_phrase(const survey *run, const memory_use *use)
{
    const call *c = &run->t->calls.items[use->call];
    uint64_t offset =
        use->access.address - run->t->allocations.items[use->access.allocation].address;
    if (is_lifetime_call(c))
        return phrase_of("%s it", c->kind == CALL_FREE_ASYNC ? "the free releases"
                                                             : "the allocation creates");
    static const char *const verbs[] = {[EFFECT_UNKNOWN] = "has",
                                        [EFFECT_NONE] = "has",
                                        [EFFECT_READS] = "reads through",
                                        [EFFECT_READS_AT_LEAST] = "reads through",
                                        [EFFECT_WRITES] = "writes through",
                                        [EFFECT_MODIFIES] = "reads and writes through",
                                        [EFFECT_ATOMIC] = "makes atomic updates through",
                                        [EFFECT_TICKET] = "makes atomic updates through",
                                        [EFFECT_FLAG] = "makes volatile accesses through"};
    phrase stream_name = stream_phrase(run->t, c->stream);
    if (is_pointer(use))
        return phrase_of("%s in %s %s%s a pointer to byte %" PRIu64 "%s",
                         use->in_graph ? "the graph" : kernel_phrase(run->t, c->function).text,
                         stream_name.text, use->is_inferred && use->effect ? "probably " : "",
                         verbs[use->effect], offset,
                         use->place == PLACE_BY_OFFSET ? " plus an offset" : "");
    operation_kind kind = work_of_call(run->t, c);
    const char *noun = c->kind == CALL_MEMSET ? "memset"
                       : kind == OP_UPLOAD    ? "upload"
                       : kind == OP_DOWNLOAD  ? "download"
                                              : "copy";
    return phrase_of("the %s in %s %s bytes %" PRIu64 " to %" PRIu64, noun, stream_name.text,
                     stores(use) ? "writes" : "reads", offset, offset + use->access.bytes - 1);
}

static const char *certainty_sentence(const race *r)
{
    if (!is_pointer(&r->earlier) && !is_pointer(&r->later) && r->level == RACE_CERTAIN)
        return "The ranges are exact, so the result depends on timing.";
    if (r->level == RACE_QUIET)
        return "A trace cannot show what a kernel does with a pointer, and this is often intended.";
    if (r->level == RACE_POSSIBLE && (r->is_likely || r->fence))
        return "Another run may go otherwise, so this is a possible race.";
    if (r->level == RACE_POSSIBLE)
        return "A trace cannot show which bytes a kernel touches, so this is a possible race.";
    if (r->is_likely || !(r->earlier.is_inferred || r->later.is_inferred))
        return "The result depends on timing.";
    return "If the kernel uses that pointer, the result depends on timing, however this run went.";
}

static phrase timing_sentence(const survey *run, const race *r)
{
    static const char *const sentences[] = {
        [RAN_UNSEEN] = "",
        [RAN_APART] = "Only the timing of this run kept them apart. ",
        [RAN_TOGETHER] = "They ran at the same time. ",
        [RAN_REVERSED] = "The one that was issued later ran first. "};
    if (!r->fence)
        return phrase_of("%s", sentences[r->timing]);
    return phrase_of("Only %s at %s kept them apart, as a side effect. ",
                     run->m->holds.calls[r->fence].load_fences ? "a kernel's lazy load"
                                                               : api_name(run->t, r->fence),
                     place_phrase(run->m, r->fence).text);
}

static bool is_async_upload(const trace *t, uint32_t index)
{
    const call *c = &t->calls.items[index];
    return c->kind == CALL_COPY_ASYNC && work_of_call(t, c) == OP_UPLOAD;
}

static const char *pinning_sentence(const survey *run, const race *r)
{
    const call *earlier = &run->t->calls.items[r->earlier.call];
    if (earlier->kind == CALL_COPY && is_pageable_copy(run->t, earlier))
        return " A cudaMemcpy from pageable memory returns once its data is staged, and "
               "non-blocking streams do not wait for the rest.";
    if (is_async_upload(run->t, r->earlier.call) || is_async_upload(run->t, r->later.call))
        return " The kind of host memory changes only the timing: static, stack and malloc memory "
               "are all pageable, and pinning orders nothing.";
    return "";
}

static void word_late_use(const survey *run, wording *w, const race *r)
{
    w->action = "this uses memory after its stream-ordered free";
    w->message = format_string(
        "%s was issued after %s freed %s. The pool may have given that "
        "memory to another allocation by then.%s",
        party_phrase(run, r->later.call).text, party_phrase(run, r->earlier.call).text,
        buffer_phrase(run, r).text,
        doubt_sentence(run, w, unknown_ordering_call(run->m, r->earlier.call, r->later.call)).text);
    w->fix = copy_string("Free the buffer after its last use, in that stream, or in one that waits "
                         "for an event recorded after it.");
}

/* The surest that the finding's line leads. */
static const race *first_race(const survey *run, const finding *f)
{
    const race *best = NULL;
    const race *races = run->faults.races.items;
    EACH (r, run->faults.races) {
        if (run->m->sites.of_call[r->cause] == run->m->sites.of_call[f->costliest] &&
            &races[r->lead] == r && (!best || r->level > best->level))
            best = r;
    }
    return best;
}

static void decide(const survey *run, finding *f)
{
    const race *r = first_race(run, f);
    f->example = r->cause;
    f->fault = r->level == RACE_CERTAIN    ? FAULT_LIKELY
               : r->level == RACE_POSSIBLE ? FAULT_POSSIBLE
                                           : FAULT_UNLIKELY;
    EACH (index, f->calls)
        if (run->faults.is_new[*index])
            f->baseline_format = 2;
    f->confidence =
        is_pointer(&r->earlier) || is_pointer(&r->later) ? CONFIDENCE_INFERRED : CONFIDENCE_PROVEN;
    if (unknown_ordering_call(run->m, r->earlier.call, r->later.call)) {
        f->fault = MIN(f->fault, FAULT_POSSIBLE);
        f->confidence = CONFIDENCE_INFERRED;
    }
}

static bool is_beside(const race *r, const race *shown)
{
    return r->cause == shown->cause && r->level == shown->level &&
           other_call(r) != other_call(shown);
}

/* The calls that the example races with, that of `shown` first. */
static phrase others_phrase(const survey *run, const race *shown, wording *w)
{
    phrase others = party_phrase(run, other_call(shown));
    add_related_call(w, ROLE_OTHER, other_call(shown));
    int named = 1;
    EACH (r, run->faults.races) {
        if (!is_beside(r, shown) || named++ >= MOST_NAMED)
            continue;
        add_related_call(w, ROLE_OTHER, other_call(r));
        others = phrase_of("%s, nor with %s", others.text, party_phrase(run, other_call(r)).text);
    }
    return others;
}

/* The other lines whose races were folded into this one. */
static phrase folded_sentence(const survey *run, const race *shown, wording *w)
{
    const uint32_t *site_of = run->m->sites.of_call;
    uint32_t sites[2 + MOST_NAMED] = {site_of[shown->earlier.call], site_of[shown->later.call]};
    size_t count = 2;
    phrase lines = {0};
    EACH (r, run->faults.races) {
        bool is_new = &run->faults.races.items[r->lead] == shown && count < COUNT_OF(sites);
        for (size_t i = 0; is_new && i < count; i++)
            is_new = sites[i] != site_of[r->cause];
        if (!is_new)
            continue;
        add_related_call(w, ROLE_SAME_FIX, r->cause);
        lines = phrase_of("%s%s%s", lines.text, count > 2 ? ", " : "",
                          place_phrase(run->m, r->cause).text);
        sites[count++] = site_of[r->cause];
    }
    return count > 2 ? phrase_of(" The same order is lacking at %s.", lines.text) : lines;
}

/* One wait is not enough where the example races with several streams. */
static phrase other_streams_sentence(const survey *run, const race *shown)
{
    const call *calls = run->t->calls.items;
    uint32_t streams[1 + MOST_NAMED] = {calls[other_call(shown)].stream};
    size_t count = 1;
    phrase list = {0};
    EACH (r, run->faults.races) {
        bool is_new = is_beside(r, shown) && count < COUNT_OF(streams);
        for (size_t i = 0; is_new && i < count; i++)
            is_new = streams[i] != calls[other_call(r)].stream;
        if (!is_new)
            continue;
        streams[count] = calls[other_call(r)].stream;
        list = phrase_of("%s%s%s (%s)", list.text, count > 1 ? " and " : "",
                         stream_phrase(run->t, streams[count]).text,
                         place_phrase(run->m, other_call(r)).text);
        count++;
    }
    return count > 1 ? phrase_of(" Do the same for %s.", list.text) : list;
}

static char *fix_of(const survey *run, const race *r)
{
    phrase from = stream_phrase(run->t, run->t->calls.items[r->earlier.call].stream);
    phrase to = stream_phrase(run->t, run->t->calls.items[r->later.call].stream);
    phrase after = place_phrase(run->m, r->earlier.call);
    phrase before = place_phrase(run->m, r->later.call);
    if (r->reuses_block)
        return format_string(
            "record_stream() is lacking: call tensor.record_stream(s) on the tensor used at %s, "
            "where s is %s. PyTorch otherwise gives a freed tensor's memory to the next one in %s "
            "at once. If %s overwrites that very tensor on purpose, make %s wait for s instead.",
            after.text, from.text, to.text, before.text, to.text);
    framework owner = framework_of_call(run->t, r->later.call);
    if (owner == FRAMEWORK_TORCH)
        return format_string("wait_stream() is lacking: before %s, call consumer.wait_stream("
                             "producer), where the consumer is %s and the producer %s.",
                             before.text, to.text, from.text);
    if (owner == FRAMEWORK_CUPY)
        return format_string(
            "Before %s, call consumer.wait_event(producer.record()), where the "
            "consumer is %s and the producer %s; or put both into one stream. "
            "CuPy's pool gives a freed array's memory to the next one in its own stream at once, "
            "so keep an array alive until other streams are done with it.",
            before.text, to.text, from.text);
    bool is_one_line =
        run->m->sites.of_call[r->earlier.call] == run->m->sites.of_call[r->later.call];
    bool is_scratch = stores(&r->earlier) && stores(&r->later) && is_pointer(&r->earlier) &&
                      is_pointer(&r->later);
    return format_string(
        "%s cudaEventRecord(event, %s) after %s, and cudaStreamWaitEvent(%s, "
        "event) before %s; or put both into one stream.%s",
        r->level == RACE_CERTAIN || r->is_likely ? "Add" : "If they touch the same bytes, add",
        from.text, after.text, to.text, is_one_line ? "that line's next call" : before.text,
        is_scratch ? " If this is scratch space, such as a library handle's "
                     "workspace or a plan's work area, give each stream its own."
                   : "");
}

static void word(const survey *run, const finding *f, wording *w)
{
    static const char *const headlines[] = {
        [RACE_QUIET] = "two streams use one buffer in no fixed order",
        [RACE_POSSIBLE] = "a possible race: two streams use one buffer in no fixed order",
        [RACE_CERTAIN] = "a race: two streams use the same memory in no fixed order"};
    const race *r = first_race(run, f);
    phrase others = others_phrase(run, r, w);
    add_related_call(w, ROLE_ALLOCATION,
                     run->t->allocations.items[r->later.access.allocation].created_by);
    const call *earlier = &run->t->calls.items[r->earlier.call];
    if (earlier->kind == CALL_FREE_ASYNC) {
        word_late_use(run, w, r);
        return;
    }
    uint32_t unknown = unknown_ordering_call(run->m, r->earlier.call, r->later.call);
    bool cause_is_later = r->cause == r->later.call;
    w->action = headlines[unknown ? MIN(r->level, RACE_POSSIBLE) : r->level];
    w->message = format_string(
        "These are unordered: no event, wait or stream orders %s with %s. In %s, %s and %s. "
        "%s%s%s%s%s%s",
        party_phrase(run, r->cause).text, others.text, buffer_phrase(run, r).text,
        use_phrase(run, cause_is_later ? &r->later : &r->earlier).text,
        use_phrase(run, cause_is_later ? &r->earlier : &r->later).text,
        timing_sentence(run, r).text, certainty_sentence(r), doubt_sentence(run, w, unknown).text,
        folded_sentence(run, r, w).text, blind_spot_sentence(run->t), pinning_sentence(run, r));
    char *fix = fix_of(run, r);
    w->fix = format_string("%s%s", fix, other_streams_sentence(run, r).text);
    free(fix);
}

const rule unordered_access_rule = {.name = "unordered-access",
                                    .grouping = BY_SITE,
                                    .purpose = RULE_FINDS_FAULT,
                                    .match = match_call,
                                    .decide = decide,
                                    .word = word};
