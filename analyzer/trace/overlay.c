/* Recovery rewrites only the pages that the last transaction had changed, so this takes little
 * memory however long the trace is, where a copy of the trace might not fit on a disk. */
#include "trace/overlay.h"

#include "base/arena.h"
#include "common/map.h"
#include "common/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* SQLite's usual page and sector. */
enum { BLOCK_BYTES = 4096 };

typedef struct {
    char bytes[BLOCK_BYTES];
} block;

typedef struct {
    sqlite3_file base;
    int descriptor; /* -1 if there is no real file */
    sqlite3_int64 size;
    arena memory;
    map written; /* from a block's number to its address */
} overlaid_file;

static sqlite3_vfs *real, overlay;

static block *written_block(const overlaid_file *f, sqlite3_int64 offset)
{
    return (block *)(uintptr_t)map_get(&f->written, (uint64_t)offset / BLOCK_BYTES);
}

/* What lies past the real file's end reads as zeroes. */
static bool read_real(const overlaid_file *f, char *to, size_t length, sqlite3_int64 offset)
{
    memset(to, 0, length);
    for (size_t done = 0; f->descriptor >= 0 && done < length;) {
        ssize_t got = pread(f->descriptor, to + done, length - done, offset + (off_t)done);
        if (!got || (got < 0 && errno != EINTR))
            return !got;
        done += (size_t)MAX(got, 0);
    }
    return true;
}

static int read_file(sqlite3_file *file, void *buffer, int amount, sqlite3_int64 offset)
{
    overlaid_file *f = (overlaid_file *)file;
    sqlite3_int64 end = MIN(offset + amount, f->size);
    memset(buffer, 0, (size_t)amount);
    for (sqlite3_int64 at = offset, length; at < end; at += length) {
        length = MIN(end - at, BLOCK_BYTES - at % BLOCK_BYTES);
        char *to = (char *)buffer + (at - offset);
        const block *changed = written_block(f, at);
        if (changed)
            memcpy(to, changed->bytes + at % BLOCK_BYTES, (size_t)length);
        else if (!read_real(f, to, (size_t)length, at))
            return SQLITE_IOERR_READ;
    }
    return end < offset + amount ? SQLITE_IOERR_SHORT_READ : SQLITE_OK;
}

static int write_file(sqlite3_file *file, const void *buffer, int amount, sqlite3_int64 offset)
{
    overlaid_file *f = (overlaid_file *)file;
    sqlite3_int64 end = offset + amount;
    for (sqlite3_int64 at = offset, length; at < end; at += length) {
        length = MIN(end - at, BLOCK_BYTES - at % BLOCK_BYTES);
        block *changed = written_block(f, at);
        if (!changed) {
            changed = arena_keep(&f->memory, NEW_ARRAY(block, 1));
            if (!read_real(f, changed->bytes, BLOCK_BYTES, at - at % BLOCK_BYTES))
                return SQLITE_IOERR_READ;
            map_put(&f->written, (uint64_t)at / BLOCK_BYTES, (uintptr_t)changed);
        }
        memcpy(changed->bytes + at % BLOCK_BYTES, (const char *)buffer + (at - offset),
               (size_t)length);
    }
    f->size = MAX(f->size, end);
    return SQLITE_OK;
}

static int truncate_file(sqlite3_file *file, sqlite3_int64 size)
{
    ((overlaid_file *)file)->size = size;
    return SQLITE_OK;
}

static int measure_file(sqlite3_file *file, sqlite3_int64 *size)
{
    *size = ((overlaid_file *)file)->size;
    return SQLITE_OK;
}

static int close_file(sqlite3_file *file)
{
    overlaid_file *f = (overlaid_file *)file;
    if (f->descriptor >= 0)
        close(f->descriptor);
    arena_free(&f->memory);
    map_free(&f->written);
    return SQLITE_OK;
}

static int do_nothing(sqlite3_file *file, int how)
{
    (void)file, (void)how;
    return SQLITE_OK;
}

static int find_no_writer(sqlite3_file *file, int *found)
{
    (void)file;
    *found = false;
    return SQLITE_OK;
}

static int know_no_control(sqlite3_file *file, int control, void *argument)
{
    (void)file, (void)control, (void)argument;
    return SQLITE_NOTFOUND;
}

static int sector_size(sqlite3_file *file)
{
    (void)file;
    return BLOCK_BYTES;
}

static int promise_nothing(sqlite3_file *file)
{
    (void)file;
    return 0;
}

static const sqlite3_io_methods methods = {.iVersion = 1,
                                           .xClose = close_file,
                                           .xRead = read_file,
                                           .xWrite = write_file,
                                           .xTruncate = truncate_file,
                                           .xSync = do_nothing,
                                           .xFileSize = measure_file,
                                           .xLock = do_nothing,
                                           .xUnlock = do_nothing,
                                           .xCheckReservedLock = find_no_writer,
                                           .xFileControl = know_no_control,
                                           .xSectorSize = sector_size,
                                           .xDeviceCharacteristics = promise_nothing};

static int open_file(sqlite3_vfs *system, const char *path, sqlite3_file *file, int flags,
                     int *granted)
{
    (void)system;
    /* A file without a name is one of SQLite's own, for a large sort. */
    if (!path)
        return real->xOpen(real, path, file, flags, granted);
    overlaid_file *f = (overlaid_file *)file;
    *f = (overlaid_file){.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    if (f->descriptor < 0 && !(errno == ENOENT && flags & SQLITE_OPEN_CREATE))
        return SQLITE_CANTOPEN;
    struct stat status;
    f->size = f->descriptor >= 0 && !fstat(f->descriptor, &status) ? status.st_size : 0;
    f->base.pMethods = &methods;
    if (granted)
        *granted = flags;
    return SQLITE_OK;
}

static int keep_file(sqlite3_vfs *system, const char *path, int sync)
{
    (void)system, (void)path, (void)sync;
    return SQLITE_OK;
}

static void register_overlay(void)
{
    real = checked(sqlite3_vfs_find(NULL));
    overlay = *real;
    overlay.zName = "cuwhy-overlay";
    overlay.szOsFile = MAX(real->szOsFile, (int)sizeof(overlaid_file));
    overlay.xOpen = open_file;
    overlay.xDelete = keep_file;
    sqlite3_vfs_register(&overlay, false);
}

const char *overlay_file_system(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_overlay);
    return overlay.zName;
}
