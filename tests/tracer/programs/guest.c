/* Scenarios about living with the tracer: other tools, other runtimes, other processes. */
#include "scenarios.h"

#include <cupti.h>
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void *device;

static void use_cuda(const char *label)
{
    NAMED(label, cudaMalloc(&device, 64));
    NAMED(label, cudaMemsetAsync(device, 0, 64, 0));
    LAUNCH(label, scale, 0, device, 1);
}

static void *load(const char *path, const char *name)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void *symbol = library ? dlsym(library, name) : NULL;
    if (!symbol) {
        fprintf(stderr, "%s\n", dlerror());
        exit(2);
    }
    return symbol;
}

static void idle(void)
{
    FACT("idle", 1);
}

static void brief(void)
{
    use_cuda("brief");
}

static void paused(void)
{
    use_cuda("before");
    wait_for_test(NULL);
    use_cuda("after");
}

/* As a daemon does. */
static void close_descriptors(void)
{
    use_cuda("before");
    for (int fd = STDERR_FILENO + 1; fd < 1024; fd++)
        close(fd);
    wait_for_test(NULL);
    use_cuda("after");
}

static volatile sig_atomic_t child_signals;

static void count_child_signal(int number)
{
    (void)number;
    child_signals++;
}

/* Prints all that the tracer could disturb, none of which differs between runs. */
static void observant(void)
{
    char pageable[64] = {0};
    sigset_t blocked;
    signal(SIGCHLD, count_child_signal);
    cudaFree(NULL);
    errno = EDOM;
    int allocated = cudaMalloc(&device, 64);
    int copied = cudaMemcpyAsync(device, pageable, 64, cudaMemcpyHostToDevice, 0);
    int refused = cudaFree(pageable);
    int launched = __device_stub_scale(0, device, 1);
    int error_number = errno;
    FACT("errno", error_number);
    FACT("allocated", allocated);
    FACT("copied", copied);
    FACT("refused", refused);
    FACT("launched", launched);
    FACT("last error", cudaGetLastError());
    FACT("no children", waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    FACT("child signals", child_signals);
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    FACT("no signal blocked", sigisemptyset(&blocked));
    FACT("no loader error", !dlerror());
    FACT("no sqlite", !dlsym(RTLD_DEFAULT, "sqlite3_open"));
    FACT("no libunwind", !dlsym(RTLD_DEFAULT, "unw_backtrace"));
    exit(42);
}

static void ignore_callback(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                            const void *details)
{
    (void)data, (void)domain, (void)id, (void)details;
}

/* The argument is CUPTI's path. */
static void subscribe_first(void)
{
    CUpti_SubscriberHandle handle;
    __typeof__(&cuptiSubscribe) subscribe = load(scenario_argument, "cuptiSubscribe");
    FACT("subscribed", subscribe(&handle, ignore_callback, NULL) == CUPTI_SUCCESS);
    use_cuda("");
}

static void own_cupti(void)
{
    load(scenario_argument, "cuptiSubscribe");
    use_cuda("");
}

/* Each runtime has its own last error, which shows which one a call reached. */
static void plugin(void)
{
    use_cuda("");
    void (*fail_in_plugin)(void) = load(scenario_argument, "fail_in_plugin");
    fail_in_plugin();
    FACT("program's error", cudaGetLastError());
    use_cuda("");
}

static void in_child(void (*work)(void))
{
    int status = -1;
    pid_t child = fork();
    if (!child) {
        work();
        exit(0);
    }
    waitpid(child, &status, 0);
    FACT("child status", status);
}

static void exec_brief(void)
{
    execl("/proc/self/exe", "again", "brief", NULL);
    abort();
}

static void fork_first(void)
{
    in_child(brief);
    use_cuda("parent");
}

/* CUDA refuses to work in this child. */
static void fork_later(void)
{
    use_cuda("parent");
    in_child(brief);
    use_cuda("parent");
}

static void fork_exec(void)
{
    use_cuda("parent");
    in_child(exec_brief);
    use_cuda("parent");
}

static void exec_self(void)
{
    use_cuda("before");
    exec_brief();
}

/* The child outlives its parent, which ends without warning. */
static void orphan(void)
{
    use_cuda("parent");
    if (!fork())
        wait_for_test(NULL);
    raise(SIGKILL);
}

const scenario guest_scenarios[] = {{"idle", idle},
                                    {"brief", brief},
                                    {"paused", paused},
                                    {"close-descriptors", close_descriptors},
                                    {"observant", observant},
                                    {"subscribe-first", subscribe_first},
                                    {"own-cupti", own_cupti},
                                    {"plugin", plugin},
                                    {"fork-first", fork_first},
                                    {"fork-later", fork_later},
                                    {"fork-exec", fork_exec},
                                    {"exec", exec_self},
                                    {"orphan", orphan},
                                    {0}};
