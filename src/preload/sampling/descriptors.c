#include "preload/sampling/descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef CLOSE_RANGE_UNSHARE
#define CLOSE_RANGE_UNSHARE 2
#endif

static int open_for_reading(const char *path)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
}

/* Descriptor 0 is that of the listing. */
static void close_inherited(int32_t fd)
{
    if (fd > STDERR_FILENO)
        syscall(SYS_close, fd);
}

bool take_private_descriptors(void)
{
    /* Containers often forbid unshare, and kernels before 5.9 lack close_range. */
    bool is_emptied = !syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, CLOSE_RANGE_UNSHARE);
    if (!is_emptied && syscall(SYS_unshare, CLONE_FILES))
        return false;
    syscall(SYS_close, STDIN_FILENO);
    syscall(SYS_close, STDOUT_FILENO);
    return is_emptied || list_numbers("/proc/thread-self/fd", close_inherited);
}

int open_task_file(int32_t tid, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/%s", tid, name);
    return open_for_reading(path);
}

bool read_text(int fd, char *text, size_t room)
{
    long length = syscall(SYS_pread64, fd, text, room - 1, 0L);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

void *map_descriptor(int fd, size_t bytes)
{
    long protection = PROT_READ | PROT_WRITE;
    return (void *)syscall(SYS_mmap, NULL, bytes, protection, (long)MAP_SHARED, (long)fd, 0L);
}

void close_descriptor(int *fd)
{
    if (*fd >= 0)
        syscall(SYS_close, *fd);
    *fd = -1;
}

bool list_numbers(const char *folder, void (*visit)(int32_t number))
{
    int fd = open_for_reading(folder);
    if (fd < 0)
        return false;
    _Alignas(struct dirent64) char entries[8192] = "";
    for (long bytes; (bytes = syscall(SYS_getdents64, fd, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < bytes; at += ((struct dirent64 *)(entries + at))->d_reclen) {
            const char *name = entries + at + offsetof(struct dirent64, d_name);
            if (*name != '.')
                visit((int32_t)strtol(name, NULL, 10));
        }
    }
    close_descriptor(&fd);
    return true;
}
