/* A profiler inside the program, which uses CUPTI as PyTorch's does. Its buffers are not from
 * malloc, so freeing one crashes. */
#include "program.h"
#include "standin/standin.h"

#include <dlfcn.h>
#include <stdatomic.h>

enum { BUFFERS = 64, BUFFER_BYTES = 1 << 20 };

static _Alignas(8) uint8_t buffers[BUFFERS][BUFFER_BYTES];
static atomic_int buffers_used, kernels;

static void provide(uint8_t **buffer, size_t *bytes, size_t *most_records)
{
    *buffer = buffers[buffers_used++ % BUFFERS];
    *bytes = BUFFER_BYTES;
    *most_records = 0;
}

static void take(CUcontext context, uint32_t stream, uint8_t *buffer, size_t bytes, size_t filled)
{
    (void)context, (void)stream, (void)bytes;
    for (CUpti_Activity *record = NULL; !cuptiActivityGetNextRecord(buffer, filled, &record);)
        kernels += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
}

static void on_callback(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        const void *details)
{
    (void)data, (void)domain, (void)id, (void)details;
}

void subscribe(void)
{
    CUpti_SubscriberHandle handle;
    FACT("subscribed", cuptiSubscribe(&handle, on_callback, NULL) == CUPTI_SUCCESS);
}

void collect(void)
{
    cuptiActivityRegisterCallbacks(provide, take);
    cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

void subscribe_and_collect(void)
{
    subscribe();
    collect();
}

void collect_unseen(void)
{
    void *library = dlopen("libcupti.so", RTLD_NOW | RTLD_NOLOAD);
    __typeof__(&cuptiActivityRegisterCallbacks) register_callbacks =
        dlsym(library, "cuptiActivityRegisterCallbacks");
    register_callbacks(provide, take);
    cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

/* Before CUDA starts: leaves a buffer of its own with CUPTI, which later goes to the tracer. */
void leave_a_buffer(void)
{
    collect_unseen();
    cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET);
    standin_report_memset();
}

void finalize(void)
{
    cuptiFinalize();
}

void count_records(void)
{
    cuptiActivityFlushAll(0);
    FACT("profiler's kernels", kernels);
}
