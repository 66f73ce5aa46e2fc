/* A program without CUDA that asks whether a runtime is loaded, and may then load a plugin. */
#include "program.h"

#include <dlfcn.h>

__attribute__((weak)) int cudaDeviceSynchronize(void);

int main(int argc, char **argv)
{
    FACT("weak reference", cudaDeviceSynchronize);
    FACT("cudaMalloc", dlsym(RTLD_DEFAULT, "cudaMalloc"));
    FACT("__cudaLaunchKernel", dlsym(RTLD_DEFAULT, "__cudaLaunchKernel"));
    if (argc < 2)
        return 0;
    void *plugin = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    void (*fail_in_plugin)(void) = plugin ? dlsym(plugin, "fail_in_plugin") : NULL;
    if (!fail_in_plugin)
        return 2;
    fail_in_plugin();
    return 0;
}
