#include "rules/phrases.h"

static match match_call(const analysis *a, const candidate *at)
{
    uint32_t record = a->faults.early_wait ? a->faults.early_wait[at->index] : 0;
    /* Libraries wait on their own fresh events as a matter of course. */
    if (!record || a->m->sites.library_frame[at->c->stack])
        return (match){0};
    /* A host that waits for a buffer before filling it is on its first laps, one for each buffer.
     */
    bool guards_buffer = at->c->kind == CALL_EVENT_SYNC && record != at->index &&
                         a->site_calls[a->m->sites.of_call[at->index]] > 1;
    return (match){.offends = true, .qualifies = !guards_buffer};
}

static void describe(const analysis *a, finding *f)
{
    uint32_t record = a->faults.early_wait[f->worst];
    bool ever = record != f->worst;
    relate(f, "other", ever ? record : 0);
    f->severity = SEVERITY_ERROR;
    f->confidence = CONFIDENCE_PROVEN;
    f->action = "this waits for an event that had not been recorded";
    f->message =
        format_string("%s waits for the record that is the event's latest when it is called. There "
                      "was none, so it waited for nothing. %s",
                      api_name(a->t, f->worst),
                      ever ? phrase_of("The first record came afterwards, in %s (%s).",
                                       stream_phrase(a->t, a->t->calls.items[record].stream).text,
                                       place_phrase(a->m, record).text)
                                 .text
                           : "The event is never recorded.");
    f->fix = copy_string("Call cudaEventRecord, after the work to be waited for, before this wait "
                         "is called. If another thread records it, wait for that thread first.");
}

const rule unrecorded_event_rule = {.name = "unrecorded-event",
                                    .grouping = BY_SITE,
                                    .correctness = true,
                                    .match = match_call,
                                    .describe = describe};
