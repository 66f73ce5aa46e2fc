/* The loader, the analysis, the reports and the export. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_input in = {data, size};
    uint8_t choices = (uint8_t)take_bytes(&in, 1);
    char *path = scratch_path("trace.db");
    write_edited_seed(path, "tests/fixtures/*.db", &in);
    require(analyse_trace(path, choices) || size > 2, "a seed without edits is accepted");
    free(path);
    return 0;
}
