/* Scenarios that hang, end badly, or outrun the writer. */
#include "scenarios.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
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

const scenario ending_scenarios[] = {{"hang", hang},           {"die", die},
                                     {"late-call", late_call}, {"storm", storm},
                                     {"busy", end_while_busy}, {0}};
