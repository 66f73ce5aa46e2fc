#include "fuzz.h"

#include "common/memory.h"

#include <ftw.h>
#include <stdio.h>

static char *folder;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
}

char *scratch_path(const char *name)
{
    if (!folder) {
        const char *parent = getenv("TMPDIR");
        folder = format_string("%s/cuwhy-fuzz-XXXXXX", parent ? parent : "/tmp");
        require(mkdtemp(folder), "a scratch folder can be made");
        atexit(remove_folder);
    }
    return format_string("%s/%s", folder, name);
}

void write_bytes(const char *path, const void *bytes, size_t size)
{
    FILE *file = checked(fopen(path, "wbe"));
    require(fwrite(bytes, 1, size, file) == size && !fclose(file), "a scratch file can be written");
}
