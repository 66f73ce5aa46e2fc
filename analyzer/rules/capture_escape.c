#include "rules/phrases.h"

typedef struct {
    uint32_t open, began;
} thread_captures;

static void *make_captures(const analysis *a)
{
    return NEW_ARRAY(thread_captures, a->t->threads.count + a->t->streams.count);
}

/* A capture is its thread's, but any thread may end it. Streams come after the threads. */
static void track_capture(const analysis *a, thread_captures *state, uint32_t index)
{
    const call *c = &a->t->calls.items[index];
    thread_captures *of_stream = &state[a->t->threads.count + c->stream];
    if (c->kind == CALL_CAPTURE_BEGIN && !c->result) {
        of_stream->began = index;
        state[c->thread].open++;
    } else if (c->kind == CALL_CAPTURE_END && of_stream->began) {
        state[a->t->calls.items[of_stream->began].thread].open--;
        of_stream->began = 0;
    }
}

static match match_call(const analysis *a, const candidate *at)
{
    thread_captures *state = at->state;
    track_capture(a, state, at->index);
    if (!state[at->c->thread].open || !issues_work(at->c) || a->t->dropped_calls)
        return (match){0};
    /* A library may set itself up in a stream of its own, but has no business in the default one.
     */
    const stream *s = &a->t->streams.items[at->c->stream];
    bool private_stream = s->created_by &&
                          a->m->sites.library_frame[a->t->calls.items[s->created_by].stack] &&
                          a->m->sites.library_frame[at->c->stack] && at->c->kind != CALL_LAUNCH;
    return (match){.offends = !private_stream, .qualifies = !private_stream};
}

/* The latest capture that the call's thread had begun and that was not over. */
static uint32_t open_capture(const trace *t, uint32_t index)
{
    bool *ended = NEW_ARRAY(bool, t->streams.count);
    uint32_t at = index;
    for (; at; at--) {
        const call *c = &t->calls.items[at];
        ended[c->stream] |= c->kind == CALL_CAPTURE_END;
        if (c->kind == CALL_CAPTURE_BEGIN && !c->result && !ended[c->stream] &&
            c->thread == t->calls.items[index].thread)
            break;
    }
    free(ended);
    return at;
}

static void describe(const analysis *a, finding *f)
{
    uint32_t began = open_capture(a->t, f->worst);
    phrase capturing = stream_phrase(a->t, a->t->calls.items[began].stream);
    relate(f, "capture", began);
    f->severity = SEVERITY_ERROR;
    f->confidence = CONFIDENCE_PROVEN;
    f->action = "this ran outside the graph that its thread was capturing";
    f->message = format_string("The thread was capturing %s (%s), and %s was not part of that. It "
                               "ran once, there and then, and no launch of the graph runs it.%s",
                               capturing.text, place_phrase(a->m, began).text,
                               work_phrase(a->t, f->worst).text, library_sentence(a, f).text);
    f->fix =
        format_string("Issue it in %s, or in a stream that has joined the capture by waiting for "
                      "one of its events. If it is meant to run once, move it before the capture.",
                      capturing.text);
}

const rule capture_escape_rule = {.name = "capture-escape",
                                  .grouping = BY_SITE,
                                  .correctness = true,
                                  .prepare = make_captures,
                                  .match = match_call,
                                  .describe = describe};
