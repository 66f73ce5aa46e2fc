/* Scenarios for the less common calls. */
#include "scenarios.h"

#include <cuda.h>

enum { BYTES = 1 << 16 };

static cudaStream_t stream;
static char *device, *pinned;

static void set_up(void)
{
    CALL(cudaStreamCreate(&stream));
    CALL(cudaMalloc((void **)&device, BYTES));
    CALL(cudaMallocHost((void **)&pinned, BYTES));
    FACT("device", device);
    FACT("pinned", pinned);
}

static void pool(void)
{
    float *first, *second;
    set_up();
    NAMED("allocation", cudaMallocAsync((void **)&first, 256, stream));
    NAMED("free", cudaFreeAsync(first, stream));
    LAUNCH("late", scale, stream, first + 1, 1);
    NAMED("late", cudaMemcpyAsync(device, first, 8, cudaMemcpyDefault, stream));
    NAMED("reuse", cudaMallocFromPoolAsync((void **)&second, 256, NULL, stream));
    FACT("reused", first == second);
    LAUNCH("fresh", scale, stream, second, 1);
}

static void boxes(void)
{
    set_up();
    struct cudaMemcpy3DParms box = {.srcPtr = {pinned, 32, 32, 4},
                                    .dstPtr = {device, 64, 64, 4},
                                    .extent = {16, 4, 2},
                                    .kind = cudaMemcpyDefault};
    NAMED("whole slices", cudaMemcpy3DAsync(&box, stream));
    box.dstPtr.ysize = 10;
    box.dstPos = (struct cudaPos){8, 1, 1};
    NAMED("slices with gaps", cudaMemcpy3DAsync(&box, stream));
}

static void peers(void)
{
    void *remote;
    set_up();
    cudaSetDevice(1);
    CALL(cudaMalloc(&remote, BYTES));
    cudaSetDevice(0);
    FACT("remote", remote);
    NAMED("peer", cudaMemcpyPeerAsync(remote, 1, device, 0, 128, stream));
}

#if CUDA_VERSION >= 13000
static void batches(void)
{
    set_up();
    void *to[] = {device, pinned + 100};
    const void *from[] = {pinned, device + 200};
    size_t sizes[] = {10, 20}, first = 0;
    struct cudaMemcpyAttributes order = {.srcAccessOrder = cudaMemcpySrcAccessOrderAny};
    NAMED("batch", cudaMemcpyBatchAsync(to, from, sizes, 2, &order, &first, 1, stream));
    struct cudaMemcpy3DBatchOp box = {
        .src = {.type = cudaMemcpyOperandTypePointer, .op.ptr = {.ptr = pinned}},
        .dst = {.type = cudaMemcpyOperandTypePointer, .op.ptr = {.ptr = device, .rowLength = 64}},
        .extent = {16, 4, 1},
        .srcAccessOrder = cudaMemcpySrcAccessOrderStream};
    NAMED("3D batch", cudaMemcpy3DBatchAsync(1, &box, 0, stream));
}

static void huge_batch(void)
{
    enum { COPIES = BYTES / 4 };
    static void *to[COPIES];
    static const void *from[COPIES];
    static size_t sizes[COPIES];
    size_t first = 0;
    struct cudaMemcpyAttributes order = {.srcAccessOrder = cudaMemcpySrcAccessOrderStream};
    set_up();
    for (size_t i = 0; i < COPIES; i++) {
        to[i] = device + 4 * i;
        from[i] = pinned + 2 * i;
        sizes[i] = 2;
    }
    NAMED("batch", cudaMemcpyBatchAsync(to, from, sizes, COPIES, &order, &first, 1, stream));
}

static void elapsed_time(void)
{
    cudaEvent_t start, end;
    float time;
    CALL(cudaEventCreate(&start));
    NAMED("end", cudaEventCreate(&end));
    NAMED("elapsed", cudaEventElapsedTime(&time, start, end));
}
#endif

static void deep_box(void)
{
    set_up();
    struct cudaMemcpy3DParms box = {.srcPtr = {pinned, 2, 2, 1},
                                    .dstPtr = {device, 2, 2, 2},
                                    .extent = {1, 1, 16000},
                                    .kind = cudaMemcpyDefault};
    NAMED("box", cudaMemcpy3DAsync(&box, stream));
}

static void harmless(void)
{
    void *pooled;
    char pageable[8];
    set_up();
    CALL(cudaMallocAsync(&pooled, 256, stream));
    NAMED("harmless", cudaFree(pooled));
    NAMED("harmless", cudaMemcpyAsync(device, pageable, 0, cudaMemcpyHostToDevice, stream));
    NAMED("draining", cudaFree(device));
}

static void stream_extras(void)
{
    set_up();
    cudaStreamAttrValue value = {.priority = -2};
    NAMED("extra", cudaStreamSetAttribute(stream, cudaLaunchAttributePriority, &value));
    NAMED("extra", cudaGraphUpload(NULL, stream));
}

static void release(void)
{
    CUcontext context;
    CUdeviceptr memory;
    cuInit(0);
    cuDevicePrimaryCtxRetain(&context, 0);
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxSetCurrent(context);
    CALL(cuMemAlloc(&memory, 64));
    cuDevicePrimaryCtxRelease(0);
    CALL(cuMemAlloc(&memory, 64));
    NAMED("last", cuDevicePrimaryCtxRelease(0));
}

static void values(void)
{
    set_up();
    CUdeviceptr flag = (CUdeviceptr)device;
    CUstreamBatchMemOpParams operations[] = {
        {.writeValue = {.operation = CU_STREAM_MEM_OP_WRITE_VALUE_32, .address = flag, .value = 5}},
        {.waitValue = {.operation = CU_STREAM_MEM_OP_WAIT_VALUE_64, .address = flag + 8}}};
    NAMED("value", cuStreamWriteValue64(stream, flag, (cuuint64_t)1 << 40, 0));
    NAMED("value", cuStreamWaitValue32(stream, flag + 4, 0, CU_STREAM_WAIT_VALUE_EQ));
    NAMED("value", cuStreamBatchMemOp(stream, 1, operations, 0));
    NAMED("value", cuStreamBatchMemOp(stream, 2, operations, 0));
}

static void programmatic(void)
{
    set_up();
    int count = 1;
    void *arguments[] = {&device, &count};
    cudaLaunchAttribute attribute = {.id = cudaLaunchAttributeProgrammaticStreamSerialization};
    cudaLaunchConfig_t config = {{1, 1, 1}, {32, 1, 1}, 0, stream, &attribute, 1};
    for (int allowed = 0; allowed <= 1; allowed++) {
        attribute.val.programmaticStreamSerializationAllowed = allowed;
        NAMED("launch", cudaLaunchKernelExC(&config, (const void *)__device_stub_scale, arguments));
    }
}

static void reset(void)
{
    for (int life = 0; life < 2; life++) {
        set_up();
        LAUNCH("launch", scale, stream, (float *)device, 1);
        LAUNCH("launch", scale, 0, (float *)device, 1);
        NAMED("reset", cudaDeviceReset());
    }
}

const scenario rest_of_cuda_scenarios[] = {{"pool", pool},
                                           {"boxes", boxes},
                                           {"peers", peers},
#if CUDA_VERSION >= 13000
                                           {"batches", batches},
                                           {"huge-batch", huge_batch},
                                           {"elapsed-time", elapsed_time},
#endif
                                           {"values", values},
                                           {"programmatic", programmatic},
                                           {"reset", reset},
                                           {"deep-box", deep_box},
                                           {"harmless", harmless},
                                           {"stream-extras", stream_extras},
                                           {"release", release},
                                           {0}};
