#include "rules/phrases.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { LOOK_AHEAD = 256, LONGEST_PLAIN_NAME = 36, LONGEST_ARGUMENTS = 16 };

phrase phrase_of(const char *format, ...)
{
    phrase result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

phrase stream_phrase(const trace *t, uint32_t stream_index)
{
    const stream *s = &t->streams.items[stream_index];
    if (s->kind == STREAM_LEGACY || !stream_index)
        return phrase_of(stream_index ? "the default stream" : "an unknown stream");
    return phrase_of("stream %" PRId64, s->id);
}

/* Short template arguments tell a kernel's instances apart; long ones and deep namespaces go. */
phrase kernel_phrase(const trace *t, uint32_t function)
{
    const char *full = t->functions.items[function].name;
    if (!full)
        return phrase_of("a kernel");
    char *name = short_function_name(full);
    const char *shown = name;
    while (strlen(shown) > LONGEST_PLAIN_NAME && strstr(shown, "::"))
        shown = strstr(shown, "::") + 2;
    const char *arguments = strstr(full, name) ? strstr(full, name) + strlen(name) : "";
    int length = *arguments == '<' ? (int)strcspn(arguments, "(") : 0;
    phrase result = phrase_of(
        "%.100s%.*s()", shown,
        length <= LONGEST_ARGUMENTS && length && arguments[length - 1] == '>' ? length : 0,
        arguments);
    free(name);
    return result;
}

static phrase kind_phrase(const trace *t, operation_kind kind, uint32_t function, uint64_t bytes,
                          uint32_t stream_index)
{
    static const char *const nouns[OP_KIND_COUNT] = {
        [OP_UPLOAD] = "upload",           [OP_DOWNLOAD] = "download",
        [OP_DEVICE_COPY] = "device copy", [OP_PEER_COPY] = "peer copy",
        [OP_HOST_COPY] = "host copy",     [OP_MEMSET] = "memset"};
    phrase what = kind == OP_KERNEL ? kernel_phrase(t, function)
                  : kind == OP_HOST_FUNCTION
                      ? phrase_of("a host function")
                      : phrase_of("the %s of %s", nouns[kind], bytes_text(bytes).text);
    return phrase_of("%s in %s", what.text, stream_phrase(t, stream_index).text);
}

phrase op_phrase(const trace *t, uint32_t op)
{
    const operation *o = &t->ops.items[op];
    return op ? kind_phrase(t, o->kind, function_of_op(t, op), o->bytes, o->stream)
              : phrase_of("earlier work");
}

phrase work_phrase(const trace *t, uint32_t index)
{
    const call *c = &t->calls.items[index];
    if (c->kind == CALL_GRAPH_LAUNCH)
        return phrase_of("a graph in %s", stream_phrase(t, c->stream).text);
    if (c->op_count == 1)
        return op_phrase(t, c->first_op);
    if (!issues_work(c))
        return phrase_of("%s", index ? api_name(t, index) : "later work");
    return kind_phrase(t, work_of_call(t, c), c->function, bytes_of_call(t, c), c->stream);
}

phrase frame_phrase(const frame *f)
{
    if (f->file)
        return phrase_of("%.200s:%d", base_name(f->file), f->line);
    /* An imported framework's operator has a name and no address. */
    if (f->module && !f->offset)
        return phrase_of("%.200s", base_name(f->module));
    return f->module ? phrase_of("%.200s+0x%" PRIx64, base_name(f->module), (uint64_t)f->offset)
                     : (phrase){0};
}

phrase place_phrase(const model *m, uint32_t index)
{
    phrase place =
        frame_phrase(&m->t->frames.items[m->sites.sites.items[m->sites.of_call[index]].frame]);
    return place.text[0] ? place : phrase_of("no call stack");
}

char *library_of_call(const model *m, uint32_t index)
{
    uint32_t entry = m->sites.library_frame[m->t->calls.items[index].stack];
    frame_names names = names_of_frame(&m->t->frames.items[entry]);
    return entry ? library_of_frame(&names) : NULL;
}

bool made_by(const model *m, uint32_t index, const char *library)
{
    char *name = library_of_call(m, index);
    bool same = name && !strcmp(name, library);
    free(name);
    return same;
}

uint32_t awaited_op(const model *m, uint32_t index)
{
    const call *c = &m->t->calls.items[index];
    uint32_t op = m->latest_op[m->graph.wait_node[index]];
    if (op && m->t->ops.items[op].call == index)
        op = m->ops[c->first_op].cause;
    return op && end_of_op(m, op) > c->start ? op : 0;
}

void relate(finding *f, const char *role, uint32_t index)
{
    if (index)
        PUSH(f->related, (related_call){role, index});
}

/* Work for another stream is the better example, since it could have run meanwhile. */
static uint32_t next_work(const model *m, uint32_t index)
{
    const call *calls = m->t->calls.items;
    uint32_t awaited = awaited_op(m, index);
    uint32_t busy_stream = awaited ? m->t->ops.items[awaited].stream : calls[index].stream;
    uint32_t first = 0;
    uint32_t at = m->calls[index].next;
    for (int steps = 0; at && steps < LOOK_AHEAD; steps++, at = m->calls[at].next) {
        if (!issues_work(&calls[at]))
            continue;
        if (calls[at].stream != busy_stream && calls[at].stream != calls[index].stream)
            return at;
        first = first ? first : at;
    }
    return first;
}

phrase held_up_sentence(const analysis *a, finding *f)
{
    uint32_t held = next_work(a->m, f->worst);
    relate(f, "held-up", held);
    if (!held)
        return (phrase){0};
    return phrase_of(" Until it returned, the thread could not issue %s (%s).",
                     work_phrase(a->t, held).text, place_phrase(a->m, held).text);
}

phrase victim_sentence(const analysis *a, finding *f, uint32_t victim)
{
    relate(f, "held-up", victim);
    if (!victim)
        return (phrase){0};
    return phrase_of(" It held up %s (%s).", work_phrase(a->t, victim).text,
                     place_phrase(a->m, victim).text);
}

phrase library_sentence(const analysis *a, const finding *f)
{
    char *library = library_of_call(a->m, f->worst);
    phrase result = {0};
    if (library)
        result = phrase_of(" The call is made inside %.100s, for this line.", library);
    free(library);
    return result;
}

phrase preload_sentence(const analysis *a, const finding *f)
{
    EACH (index, f->calls)
        if (*index > a->m->first_work && a->m->calls[*index].facts & FACT_LOAD_FENCE)
            return phrase_of(" A kernel's first launch here fences the device too, so also warm it "
                             "up or set CUDA_MODULE_LOADING=EAGER.");
    return (phrase){0};
}

phrase pinned_speed_sentence(const analysis *a, const finding *f)
{
    static const char *const sources[] = {
        [SPEED_FROM_TRACE] = "as this run's own pinned copies ran",
        [SPEED_FROM_LINK] = "from the link's speed",
        [SPEED_ASSUMED] = "from the link that such a GPU usually has"};
    const call *c = &a->t->calls.items[f->worst];
    if (f->gain == NO_TIME)
        return (phrase){0};
    link_speed speed =
        a->m->pinned_speed[device_of_stream(a->t, c->stream)][work_of_call(a->t, c) == OP_DOWNLOAD];
    return phrase_of(" The gain assumes %.0f GB/s, %s, and leaves out the one-off cost of pinning.",
                     speed.bytes_per_ns, sources[speed.source]);
}
