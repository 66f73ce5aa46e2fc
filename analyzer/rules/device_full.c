#include "rules/phrases.h"
#include "rules/queued.h"

#include <inttypes.h>

static bool lacked_room(const operation *o, const op_model *timed)
{
    return o->kind == OP_KERNEL && timed->release == EDGE_CAPACITY;
}

static match match_call(const analysis *a, const candidate *at)
{
    return match_queued(a->m, at->c, lacked_room);
}

static phrase resource_phrase(const device *d, resource lacking)
{
    switch (lacking) {
    case RESOURCE_BLOCKS:
        return phrase_of("block slots (%d each)", d->blocks_per_sm);
    case RESOURCE_THREADS:
        return phrase_of("threads (%d each)", d->threads_per_sm);
    case RESOURCE_REGISTERS:
        return phrase_of("registers (%d each)", d->registers_per_sm);
    default:
        return phrase_of("shared memory (%s each)",
                         bytes_text((uint64_t)d->shared_bytes_per_sm).text);
    }
}

static void describe(const analysis *a, finding *f)
{
    const trace *t = a->t;
    uint32_t op = longest_queued(a->m, &t->calls.items[f->worst], lacked_room);
    const op_model *timed = &a->m->ops[op];
    const device *d = &t->devices.items[device_of_stream(t, t->ops.items[op].stream)];
    const kernel_shape *ahead = &t->shapes.items[t->ops.items[timed->cause].shape];
    relate(f, "waited-for", t->ops.items[timed->cause].call);
    f->action = "these kernels could not share the GPU";
    f->message = format_string(
        "The %d SMs had run out of %s, so %s waited %s for room. Ahead of it, %s had %" PRIu64
        " blocks of %u threads, with %u registers a thread and %s of shared memory a block.",
        d->sm_count, resource_phrase(d, timed->exhausted).text, op_phrase(t, op).text,
        duration_text(timed->delay).text, op_phrase(t, timed->cause).text, ahead->blocks,
        ahead->threads, ahead->registers, bytes_text(ahead->shared_bytes).text);
    f->fix =
        copy_string("None as far as streams go: the GPU was full. Kernels run side by side only if "
                    "each leaves room for the other.");
}

const rule device_full_rule = {.name = "device-full",
                               .grouping = BY_SITE,
                               .explains = true,
                               .needs_gpu_times = true,
                               .match = match_call,
                               .describe = describe};
