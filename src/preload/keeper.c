#include "preload/keeper.h"

#include "cuwhy/ring.h"
#include "preload/basics.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

/* The keeper has the thread pointer of a thread that may be gone, so its code must touch no
 * thread-local storage: no errno, no libc, no sanitizer. */
#if __has_attribute(disable_sanitizer_instrumentation)
#define WITHOUT_TLS __attribute__((disable_sanitizer_instrumentation))
#else
#define WITHOUT_TLS __attribute__((no_sanitize("address", "thread", "undefined")))
#endif

/* clone, by the name that ThreadSanitizer does not take for a fork. */
extern int __clone(int (*function)(void *), void *stack, int flags, void *argument, ...);

#define MANIFEST_FLAGS (O_WRONLY | O_APPEND | O_CLOEXEC | O_NONBLOCK)
#define LIKE_VFORK (CLONE_VM | CLONE_VFORK | SIGCHLD)

enum { STACK_BYTES = 1 << 15, STARTING = -1, KERNEL_SIGSET_BYTES = 8 };

static struct {
    char *arguments[2], **environment;
    int ring_fd, manifest_fd;
    long descriptor_limit;
    pid_t application, keeper;
    int exec_error;
    _Atomic int outcome; /* STARTING, 0 or an errno value */
    _Atomic bool writer_ended;
} shared;

static _Alignas(16) char keeper_stack[STACK_BYTES], writer_stack[STACK_BYTES];

WITHOUT_TLS static long kernel(long number, long first, long second, long third, long fourth)
{
#if defined(__x86_64__)
    register long r10 __asm__("r10") = fourth;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10)
                     : "rcx", "r11", "memory");
    return number;
#elif defined(__aarch64__)
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = first, x1 __asm__("x1") = second;
    register long x2 __asm__("x2") = third, x3 __asm__("x3") = fourth;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
    return x0;
#else
#error "the tracer supports x86-64 and AArch64"
#endif
}

WITHOUT_TLS static void close_from(long first)
{
    if (kernel(SYS_close_range, first, ~0U, 0, 0) < 0)
        for (long fd = first; fd < shared.descriptor_limit; fd++)
            kernel(SYS_close, fd, 0, 0, 0);
}

WITHOUT_TLS static void arrange_descriptors(void)
{
    /* Out of the way first: either may be sitting on the other's number. */
    long ring = kernel(SYS_fcntl, shared.ring_fd, F_DUPFD, WRITER_MANIFEST_FD + 1, 0);
    long manifest = kernel(SYS_fcntl, shared.manifest_fd, F_DUPFD, WRITER_MANIFEST_FD + 1, 0);
    bool has_stderr = kernel(SYS_fcntl, STDERR_FILENO, F_GETFD, 0, 0) == 0;
    for (long fd = 0; fd <= STDERR_FILENO - has_stderr; fd++) {
        kernel(SYS_close, fd, 0, 0, 0);
        kernel(SYS_openat, AT_FDCWD, (long)"/dev/null", O_RDWR, 0);
    }
    kernel(SYS_dup3, ring, WRITER_RING_FD, 0, 0);
    kernel(SYS_close, WRITER_MANIFEST_FD, 0, 0, 0);
    kernel(SYS_dup3, manifest, WRITER_MANIFEST_FD, 0, 0);
    close_from(WRITER_MANIFEST_FD + 1);
}

WITHOUT_TLS static int become_writer(void *unused)
{
    (void)unused;
    static const uint64_t no_signals = 0;
    kernel(SYS_setsid, 0, 0, 0, 0);
    kernel(SYS_rt_sigprocmask, SIG_SETMASK, (long)&no_signals, 0, KERNEL_SIGSET_BYTES);
    shared.exec_error = (int)-kernel(SYS_execve, (long)shared.arguments[0], (long)shared.arguments,
                                     (long)shared.environment, 0);
    return 1;
}

/* The thread that started the caller is still waiting, so libc may set its errno here. */
WITHOUT_TLS static long spawn_writer(void)
{
    arrange_descriptors();
    return __clone(become_writer, writer_stack + STACK_BYTES, LIKE_VFORK, NULL);
}

WITHOUT_TLS static int spawn_and_leave(void *unused)
{
    (void)unused;
    shared.outcome = spawn_writer() < 0 ? EAGAIN : shared.exec_error;
    return (int)kernel(SYS_exit, 0, 0, 0, 0);
}

WITHOUT_TLS static int keep(void *unused)
{
    (void)unused;
    static const uint64_t child_signal = UINT64_C(1) << (SIGCHLD - 1);
    static const struct timespec recheck = {0, 250 * MILLISECOND};
    kernel(SYS_setsid, 0, 0, 0, 0);
    kernel(SYS_prctl, PR_SET_NAME, (long)"cuwhy-keeper", 0, 0);
    kernel(SYS_prctl, PR_SET_PDEATHSIG, SIGCHLD, 0, 0);
    long writer = spawn_writer();
    close_from(0);
    kernel(SYS_chdir, (long)"/", 0, 0, 0);
    shared.outcome = writer < 0 ? EAGAIN : shared.exec_error;

    while (writer > 0 && kernel(SYS_getppid, 0, 0, 0, 0) == shared.application &&
           kernel(SYS_wait4, writer, 0, WNOHANG, 0) == 0)
        kernel(SYS_rt_sigtimedwait, (long)&child_signal, 0, (long)&recheck, KERNEL_SIGSET_BYTES);
    shared.writer_ended = true;
    /* Returning would check the stack protector, which is thread-local. */
    return (int)kernel(SYS_exit, 0, 0, 0, 0);
}

static bool is_withheld(const char *setting)
{
    static const char *const prefixes[] = {"LD_PRELOAD=", "CUDA_INJECTION", "NVTX_INJECTION"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (!strncmp(setting, prefixes[i], strlen(prefixes[i])))
            return true;
    return false;
}

static char **writer_environment(void)
{
    size_t count = 0, kept = 0;
    while (environ && environ[count])
        count++;
    char **copy = calloc(count + 1, sizeof *copy);
    for (size_t i = 0; copy && i < count; i++)
        if (!is_withheld(environ[i]))
            copy[kept++] = environ[i];
    return copy;
}

void tell_run_of_failure(void)
{
    const char *path = getenv(RUN_MANIFEST_VARIABLE);
    long fd = kernel(SYS_openat, AT_FDCWD, (long)(path ? path : ""), MANIFEST_FLAGS, 0);
    if (fd < 0)
        return;
    kernel(SYS_write, fd, (long)"", 1, 0);
    kernel(SYS_close, fd, 0, 0, 0);
}

static int open_manifest(void)
{
    const char *path = getenv(RUN_MANIFEST_VARIABLE);
    int fd = path ? open(path, MANIFEST_FLAGS) : -1;
    /* An exclusive holder is `cuwhy run`, already collecting: we are too late for it. */
    if (fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK) {
        close(fd);
        return -1;
    }
    return fd;
}

/* For a sandbox that allows only the usual forms of clone. The application gets one SIGCHLD, and
 * the death of the writer looks like a stall. */
static int start_without_keeper(void)
{
    pid_t helper = __clone(spawn_and_leave, keeper_stack + STACK_BYTES, LIKE_VFORK, NULL);
    if (helper < 0)
        return errno;
    waitpid(helper, NULL, 0);
    return shared.outcome == STARTING ? ECHILD : 0;
}

static int start_keeper(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    shared.outcome = STARTING;
    shared.keeper = __clone(keep, keeper_stack + STACK_BYTES, CLONE_VM, NULL);
    int error = shared.keeper < 0 ? start_without_keeper() : 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error)
        return error;

    while (shared.outcome == STARTING) {
        if (waitpid(shared.keeper, NULL, __WCLONE | WNOHANG) > 0 && shared.outcome == STARTING)
            return ECHILD;
        pause_for(MILLISECOND / 10);
    }
    return shared.outcome;
}

int start_writer(const char *path, int ring_fd)
{
    shared.environment = writer_environment();
    if (!shared.environment)
        return ENOMEM;
    shared.arguments[0] = (char *)path;
    shared.ring_fd = ring_fd;
    shared.manifest_fd = open_manifest();
    shared.descriptor_limit = sysconf(_SC_OPEN_MAX);
    if (shared.descriptor_limit > 1 << 16)
        shared.descriptor_limit = 1 << 16;
    shared.application = getpid();

    int error = start_keeper();
    if (shared.manifest_fd >= 0)
        close(shared.manifest_fd);
    free(shared.environment);
    return error;
}

bool writer_has_ended(void)
{
    return atomic_load_explicit(&shared.writer_ended, memory_order_acquire);
}

void collect_keeper(void)
{
    if (shared.keeper < 0)
        return;
    for (int tries = 0; tries < 100 && !waitpid(shared.keeper, NULL, __WCLONE | WNOHANG); tries++)
        pause_for(MILLISECOND / 2);
}
