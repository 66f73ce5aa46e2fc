/* The importer of PyTorch's profiles. The input is the file itself. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *path = scratch_path("profile.json");
    write_bytes(path, data, size);
    import_and_analyse(path, (uint8_t)size);
    free(path);
    return 0;
}
