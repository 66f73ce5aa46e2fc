#include "rules/fetches.h"

#include "common/map.h"
#include "rules/remedies.h"
#include "rules/sentences.h"
#include "rules/set_up.h"

/* Fetching in one lap of so many removes nine tenths of the cost, and a solver overshoots little.
 */
enum { FETCH_PERIOD = 10 };

typedef enum { FETCH_LESS_OFTEN, FETCH_NEVER } fetch_fix;

typedef struct {
    topic about;     /* or TOPIC_NONE for any */
    framework owner; /* or FRAMEWORK_NONE for any */
    fetch_fix effect;
    const char *reason, *action, *fix;

} fetch_advice;

#define LESS_OFTEN "fetching this value only in every tenth lap"

/* The first row that fits is used, and the last fits anything. */
static const fetch_advice advice[] = {
    {TOPIC_GRAD_SCALER, FRAMEWORK_NONE, FETCH_NEVER,
     "GradScaler asks whether any gradient overflowed, to skip the step if one did.",
     "a fused optimizer",
     "Make the optimizer with fused=True, which lets GradScaler skip a step on the GPU. With "
     "bfloat16 no GradScaler is needed."},
    {TOPIC_METRICS, FRAMEWORK_NONE, FETCH_NEVER,
     "The metric or the logger checks its input, or reads its result.",
     "not reading metrics in every step",
     "Give torchmetrics validate_args=False, and call update() in the step and compute() once an "
     "epoch. In Lightning, log with on_step=False and prog_bar=False."},
    {TOPIC_STOP_TEST, FRAMEWORK_NONE, FETCH_LESS_OFTEN,
     "generate() asks after each token whether all sequences have ended.",
     "testing for the end only after every tenth token",
     "generate() has no option for that, so it takes a decoding loop of your own."},
    {TOPIC_GRAPH_NORM, FRAMEWORK_NONE, FETCH_NEVER,
     "The layer adds self-loops and normalises the edges anew in every call.",
     "normalising the graph once",
     "If the graph stays the same, make the layers with cached=True. Otherwise apply the GCNNorm "
     "transform in the dataset, and pass its weights to layers made with normalize=False."},
    {TOPIC_MASK_INDEXING, FRAMEWORK_NONE, FETCH_NEVER,
     "Indexing with a mask has to count the selected elements, to size its result.",
     "not indexing with a mask",
     "Keep the shape: use torch.where(mask, a, b) or masked_fill(), or multiply by the mask. If "
     "the mask is the same in every step, index once, before the loop."},
    {TOPIC_NONZERO, FRAMEWORK_NONE, FETCH_NEVER,
     "nonzero(), which a one-argument torch.where() calls too, has to count the hits to size its "
     "result.",
     "finding these indices without a count",
     "Use an operation whose result has a fixed size, such as sort, topk or nonzero_static(). To "
     "split items into groups, sort them once and fetch all the groups' sizes together."},
    {TOPIC_SIZE_FROM_DATA, FRAMEWORK_NONE, FETCH_NEVER,
     "The size of this operator's result depends on the data.", "giving this result a fixed size",
     "Give repeat_interleave() its output_size, count with scatter_add_() into a tensor of known "
     "size, or compute the result once if its input does not change."},
    {TOPIC_ERROR_CHECK, FRAMEWORK_NONE, FETCH_NEVER,
     "torch.linalg checks whether the factorisation failed.", "leaving out the error check",
     "Call the function's _ex form, such as cholesky_ex() or inv_ex(), and check its `info` "
     "later."},
    {TOPIC_CUBLAS_SCALAR, FRAMEWORK_NONE, FETCH_LESS_OFTEN,
     "In its host pointer mode, cuBLAS waits for each number that it returns.",
     "keeping cuBLAS's results on the GPU",
     "Call cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE), keep the scalars in device "
     "memory, and combine them in a small kernel. Fetch the one that ends the loop only in every "
     "tenth lap."},
    {TOPIC_THRUST, FRAMEWORK_NONE, FETCH_LESS_OFTEN,
     "Thrust waits for a result that it returns by value.", "keeping this result on the GPU",
     "Use the CUB algorithm (cub::DeviceReduce and its kin), which leaves its result in device "
     "memory. Allocate its temporary storage once, and fetch the result only in every tenth lap, "
     "or after the loop."},

    {TOPIC_NONE, FRAMEWORK_TORCH, FETCH_LESS_OFTEN,
     ".item(), float() and an `if` on a tensor all fetch its value.", LESS_OFTEN,
     "If it is only logged, keep a running sum on the device (total += loss.detach()), and call "
     ".item() in every tenth step. To choose between two tensors, use torch.where(condition, a, "
     "b). If the host needs it in this step, the wait has to stay."},
    {TOPIC_NONE, FRAMEWORK_JAX, FETCH_LESS_OFTEN,
     "float(), print() and np.asarray() all fetch an array's value.", LESS_OFTEN,
     "If the host does not need it in this step, keep the arrays in a list, and convert them in "
     "every tenth step."},
    {TOPIC_NONE, FRAMEWORK_NONE, FETCH_LESS_OFTEN,
     "It comes again and again, and the host is taken to read it at once.", LESS_OFTEN,
     "If it only ends the loop or is logged, fetch it in every tenth lap and in the last; the loop "
     "may then run nine laps longer. If it is a result, give each lap a slot on the device and "
     "fetch ten together. If the next kernel needs it, let the kernel read it on the device. "
     "Pinning or an asynchronous copy would gain little, since the wait would stay."},
};

static const fetch_advice torch_array = {
    TOPIC_NONE,
    FRAMEWORK_TORCH,
    FETCH_LESS_OFTEN,
    ".cpu() and .tolist() wait for the tensor.",
    "fetching these results ten at a time",
    "If the host does not need it in this step, keep the tensors in a list, and call .cpu() on ten "
    "of them, stacked."};

static const fetch_advice *advice_for(const model *m, uint32_t copy)
{
    topic about = stack_of_call(m, copy)->call_topic;
    const fetch_advice *row = advice;
    while ((row->about && row->about != about) ||
           (row->owner && row->owner != framework_of_call(m->t, copy)))
        row++;
    bool is_array = bytes_of_call(m->t, &m->t->calls.items[copy]) > SCALAR_BYTES;
    return row->owner == FRAMEWORK_TORCH && is_array ? &torch_array : row;
}

/* Rows that depend on the framework share the last row's effect, which spares a look at the stack.
 */
static fetch_fix effect_for(const model *m, uint32_t copy)
{
    const fetch_advice *row = advice;
    while (row->about && row->about != stack_of_call(m, copy)->call_topic)
        row++;
    return row->effect;
}

uint32_t copy_before_wait(const model *m, uint32_t wait)
{
    uint32_t at = previous_call(m, wait);
    for (int steps = 0; at && steps < LONGEST_SEARCH && !issues_work(&m->t->calls.items[at]);
         steps++)
        at = hold_of(m, at) ? 0 : previous_call(m, at);
    const call *c = &m->t->calls.items[at];
    return issues_work(c) && (kind_has(c->kind, KIND_COPIES) || m->is_fetch[at]) ? at : 0;
}

uint32_t wait_of_copy(const survey *run, uint32_t copy)
{
    const model *m = run->m;
    uint32_t at = next_call(m, copy);
    for (int steps = 0; at && steps < LONGEST_SEARCH && !hold_of(m, at); steps++)
        at = issues_work(&m->t->calls.items[at]) ? 0 : next_call(m, at);
    if (hold_of(m, at) != HOLD_SYNC)
        return 0;
    bool in_one_call = m->sites.library_frame[m->t->calls.items[copy].stack] &&
                       origin_of_call(&m->sites, m->t, at) == origin_of_call(&m->sites, m->t, copy);
    return in_one_call || is_repeated_fetch(run, copy) ? at : 0;
}

bool is_repeated_fetch(const survey *run, uint32_t copy)
{
    const call *c = &run->t->calls.items[copy];
    /* Pageable copies from several threads take turns in the driver, so there pinning does pay. */
    bool contends =
        c->kind == CALL_COPY_ASYNC && is_pageable_copy(run->t, c) && run->stack_is_shared[c->stack];
    /* A library that returns a number waits for it whatever the memory, so no other advice fits. */
    bool is_known = run->m->is_fetch[copy] && stack_of_call(run->m, copy)->call_topic;
    return run->m->is_fetch[copy] &&
           run->stack_calls[c->stack] >= (is_known ? FEWEST_LAPS : FETCH_PERIOD) && !contends;
}

/* One fetch in each period stays. One that stands for several stays if half of those are due. */
static bool is_due(const survey *run, const candidate *at)
{
    uint32_t weight = call_weight(run->t, at->index);
    return weight && (at->spared + (weight + 1) / 2) * FETCH_PERIOD <= at->nth;
}

match match_fetch(const survey *run, const candidate *at, uint32_t copy, uint32_t wait)
{
    const call *calls = run->t->calls.items;
    match found = {.offends = true,
                   .qualifies = at->index < run->last_kernel,
                   .held = (hold_of(run->m, copy) ? time_in_call(&calls[copy]) : 0) +
                           time_in_call(&calls[wait])};
    found.is_spared = effect_for(run->m, copy) == FETCH_LESS_OFTEN && is_due(run, at);
    if (!found.is_spared) {
        found.also_edits[0] =
            (call_edit){copy, EDIT_SKIPPED | (hold_of(run->m, copy) ? EDIT_ASYNC : 0)};
        found.also_edits[1] = (call_edit){wait, EDIT_NO_WAIT};
    }
    return found;
}

bool is_awaited_unseen(const survey *run, uint32_t copy)
{
    return is_repeated_fetch(run, copy) && !hold_of(run->m, copy) && !wait_of_copy(run, copy) &&
           framework_of_call(run->t, copy) == FRAMEWORK_JAX;
}

/* Without the wait, the host's work after it would overlap the GPU's work before it. */
match match_unseen_wait(const survey *run, const candidate *at)
{
    const call *calls = run->t->calls.items;
    uint32_t next = at->index;
    while (next < MIN(run->last_kernel, at->index + LONGEST_SEARCH) &&
           !launches_kernels(&calls[next]))
        next++;
    if (!at->latest_kernel || !launches_kernels(&calls[next]))
        return (match){0};
    nanos waited = at->c->start - calls[at->latest_kernel].end;
    return (match){
        .offends = true, .qualifies = true, .held = MIN(waited, calls[next].start - at->c->start)};
}

static uint32_t copy_of(const model *m, uint32_t index)
{
    return issues_work(&m->t->calls.items[index]) ? index : copy_before_wait(m, index);
}

void decide_fetch(const survey *run, finding *f)
{
    uint32_t copy = copy_of(run->m, f->example);
    f->repeats_fetch = is_repeated_fetch(run, copy);
    if (f->repeats_fetch)
        f->confidence = CONFIDENCE_INFERRED;
    if (is_awaited_unseen(run, f->example)) {
        f->remedy = REMEDY_UNMEASURED;
        f->baseline_format = 2;
    }
}

uint64_t fetch_remedy_key(const survey *run, const finding *f)
{
    topic about = stack_of_call(run->m, copy_of(run->m, f->example))->call_topic;
    /* One setting mends all of these, wherever they are. */
    if (about == TOPIC_GRAD_SCALER || about == TOPIC_METRICS || about == TOPIC_GRAPH_NORM ||
        about == TOPIC_CUBLAS_SCALAR)
        return about;
    /* The backward pass repeats such an operator's wait, on another line and maybe less often. */
    uint64_t place = has_size_from_data(about) ? function_key(run, f) : loop_key(run, f);
    return place ? hash_mix(place, about) : 0;
}

void word_fetch(const survey *run, const finding *f, wording *w)
{
    uint32_t copy = copy_of(run->m, f->example);
    uint32_t awaited = awaited_op(run->m, f->example);
    const fetch_advice *row = advice_for(run->m, copy);
    const call *c = &run->t->calls.items[copy];
    add_related_call(w, ROLE_WAITED_FOR, run->t->ops.items[awaited].call);
    w->action = row->action;
    w->message =
        format_string("The host waits here to fetch %s from the GPU. %s Each time the GPU runs out "
                      "of work, and idles until the next launch.%s",
                      c->kind == CALL_GRAPH_LAUNCH ? "a graph's result"
                                                   : bytes_text(bytes_of_call(run->t, c)).text,
                      row->reason, library_sentence(run, f->example).text);
    w->fix = format_string("%s%s", row->fix,
                           c->kind == CALL_GRAPH_LAUNCH
                               ? " Take the download out of the graph, and issue it when it is due."
                               : "");
    if (row->effect == FETCH_NEVER)
        w->assumption = copy_string(" The gain is for the wait alone, and not for any work that "
                                    "the change adds or removes.");
}
