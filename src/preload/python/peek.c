#include "preload/python/peek.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* Raw system calls, which are not cancellation points. */
static bool peek_through_pipe(void *copy, uintptr_t address, size_t bytes)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK))
        return false;
    bool copied = syscall(SYS_write, ends[1], address, bytes) == (long)bytes &&
                  syscall(SYS_read, ends[0], copy, bytes) == (long)bytes;
    syscall(SYS_close, ends[0]);
    syscall(SYS_close, ends[1]);
    return copied;
}

bool peek(void *copy, uintptr_t address, size_t bytes)
{
    struct iovec to = {copy, bytes}, from = {(void *)address, bytes};
    ssize_t copied = process_vm_readv(getpid(), &to, 1, &from, 1, 0);
    /* Some kernels and containers lack the call. */
    if (copied < 0 && errno != EFAULT)
        return peek_through_pipe(copy, address, bytes);
    return copied == (ssize_t)bytes;
}
