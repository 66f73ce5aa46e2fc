#include "rules/sentences.h"

typedef struct {
    uint32_t open, began;
    uint32_t passage; /* of the thread's last call */
} thread_captures;

static void *make_captures(const survey *run)
{
    return NEW_ARRAY(thread_captures, run->t->threads.count + run->t->streams.count);
}

/* A capture is its thread's, but any thread may end it. Streams come after the threads. */
static void track_capture(const survey *run, thread_captures *state, uint32_t index)
{
    const call *c = &run->t->calls.items[index];
    /* The end of a capture may lie in a part of a long trace that is left out. */
    uint32_t now = passage_at(run->t, c->start);
    if (state[c->thread].passage != now)
        state[c->thread] = (thread_captures){.passage = now};
    thread_captures *of_stream = &state[run->t->threads.count + c->stream];
    if (c->kind == CALL_CAPTURE_BEGIN && !c->result) {
        of_stream->began = index;
        state[c->thread].open++;
    } else if (c->kind == CALL_CAPTURE_END && of_stream->began) {
        const call *began = &run->t->calls.items[of_stream->began];
        state[began->thread].open -=
            passage_at(run->t, began->start) == state[began->thread].passage;
        of_stream->began = 0;
    }
}

static match match_call(const survey *run, const candidate *at)
{
    thread_captures *state = at->state;
    track_capture(run, state, at->index);
    if (!state[at->c->thread].open || !issues_work(at->c) || run->t->dropped_calls)
        return (match){0};
    /* A library may set itself up in a stream of its own, but has no business in the default one.
     */
    const stream *s = &run->t->streams.items[at->c->stream];
    bool private_stream = s->created_by &&
                          run->m->sites.library_frame[run->t->calls.items[s->created_by].stack] &&
                          run->m->sites.library_frame[at->c->stack] && at->c->kind != CALL_LAUNCH;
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

static void word(const survey *run, const finding *f, wording *w)
{
    uint32_t began = open_capture(run->t, f->example);
    phrase capturing = stream_phrase(run->t, run->t->calls.items[began].stream);
    add_related_call(w, ROLE_CAPTURE, began);
    w->action = "this ran outside the graph that its thread was capturing";
    w->message = format_string("The thread was capturing %s (%s), and %s was not part of that. It "
                               "ran once, there and then, and no launch of the graph runs it.%s",
                               capturing.text, place_phrase(run->m, began).text,
                               work_phrase(run->t, f->example).text,
                               library_sentence(run, f->costliest).text);
    w->fix =
        format_string("Issue it in %s, or in a stream that has joined the capture by waiting for "
                      "one of its events. If it is meant to run once, move it before the capture.",
                      capturing.text);
}

const rule capture_escape_rule = {.name = "capture-escape",
                                  .grouping = BY_SITE,
                                  .confidence = CONFIDENCE_PROVEN,
                                  .purpose = RULE_FINDS_FAULT,
                                  .prepare = make_captures,
                                  .match = match_call,
                                  .word = word};
