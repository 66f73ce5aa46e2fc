/* Scenarios that hang, end badly, or outrun the writer. */
#include "scenarios.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STORM_THREADS = 4 };

static float *device;
static long launches_per_thread;
static atomic_long launched;

static void set_up(void)
{
    CALL(cudaMalloc((void **)&device, 64));
    for (int i = 0; i < 20; i++)
        LAUNCH("", scale, 0, device, 1);
}

static void hang(void)
{
    cudaStream_t stream;
    set_up();
    CALL(cudaStreamCreate(&stream));
    CALL(cudaLaunchHostFunc(stream, wait_for_test, NULL));
    NAMED("sync", cudaStreamSynchronize(stream));
}

static void die(void)
{
    set_up();
    if (!strcmp(scenario_argument, "segfault"))
        *(volatile float *)device = 0;
    if (!strcmp(scenario_argument, "abort"))
        abort();
    if (!strcmp(scenario_argument, "kill"))
        raise(SIGKILL);
    if (!strcmp(scenario_argument, "_Exit"))
        _Exit(3);
    _exit(3);
}

static void free_device(void)
{
    CALL(cudaFree(device));
}

/* As a C++ object's destructor would, after the handlers that CUDA registers. */
static void late_call(void)
{
    atexit(free_device);
    set_up();
}

static void leave(int signal)
{
    if (signal == SIGUSR1)
        exit(3);
    _exit(3);
}

static void interrupt(void *unused)
{
    (void)unused;
    raise(strcmp(scenario_argument, "exit") ? SIGUSR2 : SIGUSR1);
}

static void end_in_handler(void)
{
    cudaStream_t stream;
    struct sigaction action = {.sa_handler = leave};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR2, &action, NULL);
    late_call();
    CALL(cudaStreamCreate(&stream));
    CALL(cudaLaunchHostFunc(stream, interrupt, NULL));
    cudaStreamSynchronize(stream);
}

static void children_leave(void)
{
    set_up();
    pid_t child = fork();
    if (!child)
        _exit(0);
    waitpid(child, NULL, 0);
    child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (!child)
        _exit(0);
    waitpid(child, NULL, 0);
    set_up();
}

static void device_assert(void)
{
    set_up();
    void (*fault)(void) = (void (*)(void))dlsym(dlopen("libcuda.so.1", RTLD_NOW), "standin_fault");
    if (!fault)
        abort();
    fault();
    NAMED("sync", cudaDeviceSynchronize());
}

/* At most one a millisecond. */
static void steady(void)
{
    for (long left = strtol(scenario_argument, NULL, 10); left; left--) {
        if (__device_stub_scale(0, NULL, 1))
            abort();
        usleep(1000);
    }
    wait_for_test(NULL);
}

/* Each path is a new stack, which has the tracer walk the loaded objects. */
__attribute__((noinline)) static void query_by_path(unsigned path, int depth)
{
    static volatile int turns[2];
    if (!depth) {
        cudaStreamQuery(0);
    } else if (path & 1) {
        query_by_path(path >> 1, depth - 1);
        turns[0]++;
    } else {
        query_by_path(path >> 1, depth - 1);
        turns[1]++;
    }
}

static atomic_bool has_forked;

static void *query_from_new_stacks(void *unused)
{
    for (unsigned path = 0; !has_forked; path++) {
        query_by_path(path, 20);
        usleep(20);
    }
    return unused;
}

/* The argument is a library that is not loaded yet. */
static void fork_while_busy(void)
{
    pthread_t thread;
    int status = 0;
    set_up();
    if (pthread_create(&thread, NULL, query_from_new_stacks, NULL))
        abort();
    for (int i = 0; i < 1000 && !status; i++) {
        pid_t child = fork();
        if (!child) {
            alarm(20);
            _exit(!dlopen(scenario_argument, RTLD_NOW));
        }
        waitpid(child, &status, 0);
        usleep(200);
    }
    has_forked = true;
    pthread_join(thread, NULL);
    FACT("child status", status);
}

/* Each thread has its own stream, and a block size that tells its kernels apart. */
static void *launch_many(void *index)
{
    cudaStream_t stream;
    if (cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking))
        abort();
    for (long i = 0; i < launches_per_thread; i++, launched++)
        if (__device_stub_scale(stream, device, 1 + (int)(intptr_t)index))
            abort();
    return NULL;
}

static void start_storm(pthread_t *threads, long launches)
{
    launches_per_thread = launches;
    for (intptr_t i = 0; i < STORM_THREADS; i++)
        if (pthread_create(&threads[i], NULL, launch_many, (void *)i))
            abort();
}

static void storm(void)
{
    pthread_t threads[STORM_THREADS];
    CALL(cudaMalloc((void **)&device, 64));
    wait_for_test(NULL);
    start_storm(threads, strtol(scenario_argument, NULL, 10));
    for (int i = 0; i < STORM_THREADS; i++)
        pthread_join(threads[i], NULL);
    FACT("threads", STORM_THREADS);
    FACT("launched", launched);
}

static void end_while_busy(void)
{
    pthread_t threads[STORM_THREADS];
    CALL(cudaMalloc((void **)&device, 64));
    start_storm(threads, 100000000);
    while (launched < 5000)
        sched_yield();
    FACT("launched", launched);
    if (!strcmp(scenario_argument, "kill"))
        raise(SIGKILL);
}

const scenario ending_scenarios[] = {{"hang", hang},
                                     {"die", die},
                                     {"late-call", late_call},
                                     {"storm", storm},
                                     {"busy", end_while_busy},
                                     {"handler", end_in_handler},
                                     {"children-leave", children_leave},
                                     {"device-assert", device_assert},
                                     {"steady", steady},
                                     {"fork-while-busy", fork_while_busy},
                                     {0}};
