/* The parser of baselines. */
#include "../gate/baseline_properties.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_baseline_properties((const char *)data, size);
    return 0;
}
