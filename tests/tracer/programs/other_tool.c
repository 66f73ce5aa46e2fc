/* Another profiler, for CUDA_INJECTION64_PATH. */
#include "program.h"

int InitializeInjection(void)
{
    FACT("other tool injected", 1);
    return 1;
}
