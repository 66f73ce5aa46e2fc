/* A program that uses the driver API alone. test_capture.py finds a call by its "mark" comment. */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

enum { WORDS = 256, LAUNCHES = 5, EXIT_STATUS = 3 };

static const char bump_ptx[] = ".version 7.0\n"
                               ".target sm_50\n"
                               ".address_size 64\n"
                               ".visible .entry bump(.param .u64 data)\n"
                               "{\n"
                               "    .reg .b32 %r<3>;\n"
                               "    .reg .b64 %rd<4>;\n"
                               "    ld.param.u64 %rd0, [data];\n"
                               "    cvta.to.global.u64 %rd1, %rd0;\n"
                               "    mov.u32 %r0, %tid.x;\n"
                               "    mul.wide.u32 %rd2, %r0, 4;\n"
                               "    add.s64 %rd3, %rd1, %rd2;\n"
                               "    ld.global.u32 %r1, [%rd3];\n"
                               "    add.s32 %r2, %r1, 1;\n"
                               "    st.global.u32 [%rd3], %r2;\n"
                               "    ret;\n"
                               "}\n";

#define CHECK(call) check(call, __LINE__)

static void check(CUresult result, int line)
{
    if (result != CUDA_SUCCESS) {
        fprintf(stderr, "driver.c:%d: CUDA error %d\n", line, (int)result);
        exit(1);
    }
}

int main(void)
{
    CUdevice device;
    CUcontext context;
    CUmodule module;
    CUfunction bump;
    CUstream stream;
    CUdeviceptr data;
    unsigned in[WORDS] = {[WORDS - 1] = 100};
    void *out;
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, 0));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoadData(&module, bump_ptx));
    CHECK(cuModuleGetFunction(&bump, module, "bump"));
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CHECK(cuMemAlloc(&data, sizeof in));
    CHECK(cuMemAllocHost(&out, sizeof in));

    void *arguments[] = {&data};
    CHECK(cuMemcpyHtoDAsync(data, in, sizeof in, stream)); // mark: upload
    for (int i = 0; i < LAUNCHES; i++)
        CHECK(cuLaunchKernel(bump, 1, 1, 1, WORDS, 1, 1, 0, stream, arguments, 0)); // mark: launch
    CHECK(cuMemcpyDtoHAsync(out, data, sizeof in, stream)); // mark: download
    CHECK(cuStreamSynchronize(stream));

    printf("result: %u\n", ((unsigned *)out)[WORDS - 1]);
    CHECK(cuMemFree(data));
    return EXIT_STATUS;
}
