/* The importer of Nsight Systems' exports. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_input in = {data, size};
    uint8_t choices = (uint8_t)take_bytes(&in, 1);
    char *path = scratch_path("export.sqlite");
    write_edited_seed(path, "tests/import/profiles/*.sqlite.gz", &in);
    import_and_analyse(path, choices);
    free(path);
    return 0;
}
