/* A program that uses the driver API alone. */
#include "program.h"

#include <cuda.h>

static void pipeline(void)
{
    static char pageable[64];
    CUcontext context;
    CUmodule module;
    CUfunction scale, blend;
    CUstream stream;
    CUevent event;
    CUdeviceptr device;
    void *pinned;
    int count = 32;

    cuInit(0);
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxSetCurrent(context);
    CALL(cuModuleLoadData(&module, program_image));
    CALL(cuModuleGetFunction(&scale, module, SCALE_SYMBOL));
    CALL(cuModuleGetFunction(&blend, module, BLEND_SYMBOL));
    CALL(cuMemAlloc(&device, 4096));
    CALL(cuMemHostAlloc(&pinned, 4096, 0));
    CALL(cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, -1));
    CALL(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    FACT("device", device);
    FACT("pinned", pinned);

    NAMED("upload", cuMemcpyHtoDAsync(device, pinned, 100, stream));
    void *values[] = {&device, &count};
    NAMED("scale", cuLaunchKernel(scale, 2, 1, 1, 32, 1, 1, 0, stream, values, NULL));

    struct {
        CUdeviceptr out;
        blend_inputs inputs;
        void *other;
    } packed = {device, {.right = pinned}, NULL};
    size_t size = sizeof packed;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    NAMED("packed", cuLaunchKernel(blend, 1, 1, 1, 1, 1, 1, 0, stream, NULL, extra));

    NAMED("pageable", cuMemcpyDtoHAsync(pageable, device, 64, stream));
    CALL(cuEventRecord(event, stream));
    CALL(cuEventSynchronize(event));
    NAMED("blocking", cuMemcpyDtoH(pinned, device, 64));
    CALL(cuCtxSynchronize());
    CALL(cuStreamDestroy(stream));
    CALL(cuMemFree(device));
    CALL(cuMemFree(device));
}

int main(int argc, char **argv)
{
    run_scenario((const scenario[]){{"pipeline", pipeline}, {0}}, argc, argv);
    return 2;
}
