#include "rules/frameworks.h"

#include "rules/phrases.h"

#include <string.h>

enum { LOOK_BACK = 4 };

/* What the call moves or, for a wait, what it is there for. */
typedef enum { ANY, UPLOAD, DOWNLOAD, SCALAR, NEXT_BATCH } subject;

static const struct {
    const char *part; /* of a frame's file or module */
    framework owner;
} signs[] = {{"/torch/", FRAMEWORK_TORCH},     {"libtorch", FRAMEWORK_TORCH},
             {"libc10", FRAMEWORK_TORCH},      {"/cupy", FRAMEWORK_CUPY},
             {"/jax/", FRAMEWORK_JAX},         {"/jaxlib/", FRAMEWORK_JAX},
             {"/jax_plugins/", FRAMEWORK_JAX}, {"/numba", FRAMEWORK_NUMBA}};

#define CUPY_PINNED "an array from cupyx.empty_pinned()"
#define NUMBA_PINNED "an array from cuda.pinned_array()"

/* The first row that fits is used. */
static const struct {
    framework owner;
    subject about;
    const rule *rule;
    const char *action, *fix;
} fixes[] = {
    {FRAMEWORK_TORCH, UPLOAD, &pageable_copy_rule, "pinning this tensor",
     "Give the DataLoader pin_memory=True, or call .pin_memory() on the tensor, and move it with "
     ".to(device, non_blocking=True). A constant is better made on the device, once."},
    {FRAMEWORK_TORCH, ANY, &pageable_copy_rule, "downloading into a pinned tensor",
     "Download with out.copy_(tensor, non_blocking=True) into a tensor made with pin_memory=True, "
     "and wait for a torch.cuda.Event before reading it."},
    {FRAMEWORK_TORCH, UPLOAD, &host_wait_rule, "uploading with non_blocking=True",
     "Without non_blocking=True, .to() and .cuda() wait for the whole stream. Pass it, with the "
     "source pinned (pin_memory=True in the DataLoader)."},
    {FRAMEWORK_TORCH, SCALAR, &host_wait_rule, "not reading this value on the host each time",
     "The host fetches a value here, as .item(), float(), an `if` on a tensor, nonzero() and mask "
     "indexing do. Move .item() out of the loop: sum the tensor on the device and read it once, or "
     "every so many steps. For a mask, use torch.where()."},
    {FRAMEWORK_TORCH, DOWNLOAD, &host_wait_rule, "downloading with non_blocking=True",
     "Keep the results on the device and call .cpu() once after the loop; or copy into a pinned "
     "tensor with non_blocking=True, and wait for an event where it is read."},
    {FRAMEWORK_TORCH, ANY, &host_wait_rule, NULL,
     "Remove torch.cuda.synchronize() from the loop. Order streams with wait_stream(), and time "
     "with torch.cuda.Event."},
    {FRAMEWORK_TORCH, ANY, &launch_bound_rule, NULL,
     "Use CUDA graphs: torch.compile(mode=\"reduce-overhead\"), or torch.cuda.graph() around one "
     "step. They need fixed shapes, so a decoder needs a static cache. A larger batch helps too. "
     "The gain leaves out the one-off cost of compiling or capturing."},
    {FRAMEWORK_TORCH, NEXT_BATCH, &host_bound_rule, "having the next batch ready",
     "If this is the wait for a DataLoader, give it more num_workers, and pin_memory=True, which "
     "also unpacks the batches in a thread of its own; or make each sample cheaper. The gain "
     "assumes enough workers to remove the pause."},
    {FRAMEWORK_TORCH, ANY, &implicit_sync_rule, NULL,
     "The caching allocator is handing memory back. Remove torch.cuda.empty_cache() from the loop; "
     "if memory is short, set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."},
    {FRAMEWORK_TORCH, ANY, &alloc_churn_rule, NULL,
     "Remove torch.cuda.empty_cache() from the loop, and make pinned tensors and streams once."},
    {FRAMEWORK_TORCH, ANY, &single_stream_rule, NULL,
     "Run each independent branch under `with torch.cuda.stream(s)`, join them with wait_stream(), "
     "and call record_stream() on tensors that cross."},
    {FRAMEWORK_CUPY, UPLOAD, &pageable_copy_rule, NULL,
     "Upload with array.set(host) from " CUPY_PINNED "."},
    {FRAMEWORK_CUPY, ANY, &pageable_copy_rule, NULL,
     "Download with array.get(out=host, blocking=False) into " CUPY_PINNED
     ", and synchronize the stream before reading it."},
    {FRAMEWORK_CUPY, ANY, &blocking_copy_rule, NULL,
     "Inside `with stream:`, use array.set(host) or array.get(out=host, blocking=False), "
     "with " CUPY_PINNED "."},
    {FRAMEWORK_CUPY, DOWNLOAD, &host_wait_rule, "downloading with blocking=False",
     "get() and cupy.asnumpy() wait for the stream. Use get(out=host, blocking=False) "
     "with " CUPY_PINNED ", and synchronize once, where the results are read."},
    {FRAMEWORK_CUPY, ANY, &host_wait_rule, NULL,
     "Move synchronize(), .item(), float() and any `if` on an array out of the loop. Order streams "
     "with stream.wait_event()."},
    {FRAMEWORK_CUPY, ANY, &default_stream_rule, NULL,
     "Put this inside `with stream:`, or make the streams with "
     "cupy.cuda.Stream(non_blocking=True)."},
    {FRAMEWORK_CUPY, ANY, &single_stream_rule, NULL,
     "Run each independent chain inside its own `with cupy.cuda.Stream(non_blocking=True):`."},
    {FRAMEWORK_CUPY, ANY, &launch_bound_rule, NULL,
     "Fuse the operations with @cupy.fuse(), or capture one lap with stream.begin_capture() and "
     "end_capture(), and replay it with graph.launch()."},
    {FRAMEWORK_JAX, ANY, &host_wait_rule, NULL,
     "Move block_until_ready(), float(), print() and np.asarray() of device arrays out of the "
     "loop."},
    {FRAMEWORK_JAX, ANY, &launch_bound_rule, NULL,
     "Put the whole step under one jax.jit, and the loop into jax.lax.scan."},
    {FRAMEWORK_NUMBA, ANY, &pageable_copy_rule, NULL,
     "Use " NUMBA_PINNED " on the host, and call stream.synchronize() before touching it."},
    {FRAMEWORK_NUMBA, ANY, &blocking_copy_rule, NULL,
     "Pass stream= to to_device() and copy_to_host(), with " NUMBA_PINNED
     ". Give kernels device arrays: a NumPy argument is copied up and back at every launch."},
    {FRAMEWORK_NUMBA, ANY, &default_stream_rule, NULL,
     "Launch it as kernel[blocks, threads, stream]."},
    {FRAMEWORK_NUMBA, ANY, &host_wait_rule, NULL,
     "Move synchronize() out of the loop, and order streams with event.record() and event.wait()."},
    {FRAMEWORK_NUMBA, ANY, &implicit_sync_rule, NULL,
     "Make the device arrays once, or wrap the loop in `with cuda.defer_cleanup():`."},
};

framework framework_of_call(const trace *t, uint32_t index)
{
    for (uint32_t at = t->calls.items[index].stack; at; at = t->stacks.items[at].caller) {
        const frame *f = &t->frames.items[t->stacks.items[at].frame];
        const char *path = f->module ? f->module : f->file;
        /* The user's own script may be called anything. */
        if (!path || (f->python && !strstr(path, "-packages/")))
            continue;
        path = strstr(path, "-packages/") ? strstr(path, "-packages/") : base_name(path);
        for (size_t i = 0; i < COUNT_OF(signs); i++)
            if (strstr(path, signs[i].part))
                return signs[i].owner;
    }
    return t->from_framework ? FRAMEWORK_TORCH : FRAMEWORK_NONE;
}

static subject subject_of(const model *m, uint32_t index)
{
    uint32_t at = index;
    for (int steps = 0; at && steps < LOOK_BACK && !issues_work(&m->t->calls.items[at]); steps++)
        at = m->calls[at].previous;
    const call *c = &m->t->calls.items[at];
    if (!at || !issues_work(c) || m->sites.of_call[at] != m->sites.of_call[index])
        return ANY;
    operation_kind work = work_of_call(m->t, c);
    if (work == OP_DOWNLOAD)
        return bytes_of_call(m->t, c) <= SCALAR_BYTES ? SCALAR : DOWNLOAD;
    return work == OP_UPLOAD ? UPLOAD : ANY;
}

bool awaits_batch(const model *m, uint32_t index)
{
    return subject_of(m, index) == UPLOAD && subject_of(m, m->calls[index].previous) != UPLOAD &&
           framework_of_call(m->t, index) == FRAMEWORK_TORCH;
}

void translate_fix(const analysis *a, finding *f)
{
    framework owner = framework_of_call(a->t, f->worst);
    subject about = f->rule == &host_bound_rule && awaits_batch(a->m, f->worst)
                        ? NEXT_BATCH
                        : subject_of(a->m, f->worst);
    for (size_t i = 0; owner && i < COUNT_OF(fixes); i++) {
        if (fixes[i].owner != owner || fixes[i].rule != f->rule ||
            (fixes[i].about && fixes[i].about != about))
            continue;
        bool pins = f->rule == &pageable_copy_rule || f->rule == &blocking_copy_rule;
        free(f->fix);
        f->fix = format_string("%s%s%s", fixes[i].fix, pins ? " Pinning orders nothing." : "",
                               pins ? pinned_speed_sentence(a, f).text : "");
        f->action = fixes[i].action ? fixes[i].action : f->action;
        return;
    }
}
