/* Modules, libraries and launches. A CUkernel is loaded at its first launch, a CUfunction when it
 * is looked up. A launch takes either, but each query takes only its own type. */
#include "driver.h"
#include "image.h"

#include <stdatomic.h>
#include <string.h>

enum { HANDLE_COUNT = 64, MAX_BLOCK_THREADS = 1024 };

struct CUfunc_st {
    const image_kernel *image;
    bool is_kernel;
    atomic_bool loaded;
};

static struct CUfunc_st handles[HANDLE_COUNT];
static atomic_size_t handle_count;

static const image_kernel *image_of(CUfunction handle)
{
    return handle >= handles && handle < handles + HANDLE_COUNT ? handle->image : NULL;
}

static void load(CUfunction handle)
{
    if (atomic_exchange(&handle->loaded, true))
        return;
#if CUDA_VERSION >= 12040
    report_activity(&(activity){.kind = CUPTI_ACTIVITY_KIND_OVERHEAD,
                                .overhead = CUPTI_ACTIVITY_OVERHEAD_LAZY_FUNCTION_LOADING});
#endif
}

static CUresult look_up(CUfunction *found, const image_kernel *image, const char *symbol,
                        bool is_kernel)
{
    while (image->symbol && strcmp(image->symbol, symbol) != 0)
        image++;
    if (!image->symbol)
        return CUDA_ERROR_NOT_FOUND;
    size_t index = handle_count++;
    if (index >= HANDLE_COUNT)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *found = &handles[index];
    handles[index].image = image;
    handles[index].is_kernel = is_kernel;
    if (!is_kernel)
        load(*found);
    return CUDA_SUCCESS;
}

static CUresult load_module(CUmodule *module, const void *image)
{
    *module = (CUmodule)image;
    return CUDA_SUCCESS;
}

DRIVER_CALL(cuModuleLoadData, (CUmodule * module, const void *image), (module, image),
            load_module(module, image))
DRIVER_CALL(cuModuleGetFunction, (CUfunction * function, CUmodule module, const char *symbol),
            (function, module, symbol),
            look_up(function, (const image_kernel *)module, symbol, false))

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *symbol)
{
    return look_up((CUfunction *)kernel, (const image_kernel *)library, symbol, true);
}

static CUresult get_name(CUfunction handle, bool is_kernel, const char **name)
{
    if (!image_of(handle) || handle->is_kernel != is_kernel)
        return CUDA_ERROR_INVALID_HANDLE;
    *name = handle->image->symbol;
    return CUDA_SUCCESS;
}

static CUresult get_parameter(CUfunction handle, bool is_kernel, size_t index, size_t *offset,
                              size_t *size)
{
    if (!image_of(handle) || handle->is_kernel != is_kernel)
        return CUDA_ERROR_INVALID_HANDLE;
    if (index >= handle->image->parameter_count)
        return CUDA_ERROR_INVALID_VALUE;
    *offset = handle->image->parameters[index].offset;
    if (size)
        *size = handle->image->parameters[index].size;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetName(const char **name, CUfunction function)
{
    return get_name(function, false, name);
}

CUresult cuKernelGetName(const char **name, CUkernel kernel)
{
    return get_name((CUfunction)kernel, true, name);
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size)
{
    return get_parameter(function, false, index, offset, size);
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *size)
{
    return get_parameter((CUfunction)kernel, true, index, offset, size);
}

static CUresult launch(CUfunction function, CUstream stream, activity work)
{
    const image_kernel *image = image_of(function);
    if (!image)
        return CUDA_ERROR_INVALID_HANDLE;
    if (work.block[0] * work.block[1] * work.block[2] > MAX_BLOCK_THREADS)
        return CUDA_ERROR_INVALID_VALUE;
    load(function);
    work.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    work.symbol = image->symbol;
    work.registers = image->registers;
    work.static_shared_bytes = image->static_shared_bytes;
    return submit(stream, work);
}

#define LAUNCH_CALL(name, default_stream) \
    ENTRY_POINT(name, default_stream, context_status(), image_of(f) ? f->image->symbol : NULL, \
                (CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, \
                 unsigned bz, unsigned shared, CUstream stream, void **values, void **extra), \
                (f, gx, gy, gz, bx, by, bz, shared, stream, values, extra), \
                launch(f, OR_DEFAULT(stream), \
                       (activity){.grid = {gx, gy, gz}, \
                                  .block = {bx, by, bz}, \
                                  .dynamic_shared_bytes = shared}))

LAUNCH_CALL(cuLaunchKernel, CU_STREAM_LEGACY)
LAUNCH_CALL(cuLaunchKernel_ptsz, CU_STREAM_PER_THREAD)

ENTRY_POINT(cuLaunchKernelEx, CU_STREAM_LEGACY, context_status(),
            image_of(f) ? f->image->symbol : NULL,
            (const CUlaunchConfig *config, CUfunction f, void **values, void **extra),
            (config, f, values, extra),
            launch(f, OR_DEFAULT(config->hStream),
                   (activity){.grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                              .block = {config->blockDimX, config->blockDimY, config->blockDimZ}}))
