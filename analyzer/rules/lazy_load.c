#include "rules/phrases.h"

static match match_call(const analysis *a, const candidate *at)
{
    uint8_t facts = at->timed->facts;
    if (!(facts & FACT_LOADS) || at->index <= a->m->first_work || at->index > a->m->last_work)
        return (match){0};
    nanos held = a->fences[at->index].delay + (facts & FACT_LOAD_DRAINED ? at->timed->waited : 0);
    return (match){.offends = true,
                   .qualifies = held > 0 || (facts & FACT_LOAD_FENCE && facts & FACT_AMID_WORK &&
                                             a->m->working_streams > 1),
                   .held = held,
                   .edits = EDIT_PRELOADED};
}

static void describe(const analysis *a, finding *f)
{
    const call *c = &a->t->calls.items[f->worst];
    phrase effect = {0};
    if (a->m->calls[f->worst].facts & FACT_LOAD_DRAINED)
        effect = phrase_of(" The load held its thread until the device was idle.");
    effect = phrase_of("%s%s", effect.text, victim_sentence(a, f, a->fences[f->worst].victim).text);
    f->action = "loading the kernels beforehand";
    f->message =
        format_string("CUDA loads a kernel at its first use, here %s, and each load is a fence: "
                      "all later work, in "
                      "every stream, waits for all earlier work.%s Kernels in one stream never "
                      "overlap each other, "
                      "loaded or not; only different streams can.",
                      c->kind == CALL_LAUNCH ? kernel_phrase(a->t, c->function).text
                                             : phrase_of("in %s", api_name(a->t, f->worst)).text,
                      effect.text);
    f->fix =
        copy_string("Set CUDA_MODULE_LOADING=EAGER, or warm up: launch each kernel once, or call "
                    "cudaFuncGetAttributes on it, before the concurrent work. EAGER loads every "
                    "kernel of every library at start-up, which takes long with large ones.");
}

const rule lazy_load_rule = {.name = "lazy-load",
                             .grouping = BY_PROCESS,
                             .claims = true,
                             .match = match_call,
                             .describe = describe};
