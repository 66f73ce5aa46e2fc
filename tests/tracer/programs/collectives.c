/* A rank of a job, on the stand-in for NCCL. Each communicator has a stream of its own, whose
 * priority is minus its place here, so that a test can tell whose launch a row has. */
#include "program.h"
#include "standin/nccl.h"

#ifdef NVTX3EXT_CBID_nvtxRangePopPayload
#include <cudaProfiler.h>
#include <pthread.h>

static nccl_communicator world = {.hash = UINT64_C(0xf000000000000001), .size = 4, .rank = 2};
static nccl_communicator pair = {.hash = 7, .size = 2, .rank = 1};
static CUstream world_stream, pair_stream;
static CUfunction own_kernel;

static void launch_own_kernel(void)
{
    void *values[] = {&(void *){NULL}, &(int){1}};
    cuLaunchKernel(own_kernel, 1, 1, 1, 1, 1, 1, 0, world_stream, values, NULL);
}

static void join_both(void)
{
    ncclCommInitRankConfig(&world);
    ncclCommInitRankConfig(&pair);
}

static void series(void)
{
    join_both();
    FACT("line", __LINE__ + 1);
    ncclAllReduce(&world, 64, world_stream);
    ncclSend(&world, 1, 3, world_stream);
    ncclAllReduce(&pair, 32, pair_stream);
    ncclRecv(&world, 2, 3, world_stream);
    ncclSend(&world, 3, 0, world_stream);
    ncclSend(&world, 0, 3, world_stream);
    ncclAllReduce(&world, 0, world_stream);
    ncclAllGather(&world, 128, world_stream);
}

static void groups(void)
{
    join_both();
    ncclGroupStart();
    ncclSend(&world, 1, 3, world_stream);
    launch_own_kernel();
    ncclGroupStart();
    ncclAllReduce(&pair, 1, pair_stream);
    ncclGroupEnd();
    ncclRecv(&world, 1, 1, world_stream);
    ncclGroupEnd();

    world.extra_kernels = 1;
    ncclAllReduce(&world, 1, world_stream);

    ncclGroupStart();
    ncclAllReduce(&world, 1, world_stream);
    ncclAllReduce(&pair, 1, pair_stream);
    ncclGroupEnd();
}

static void lone_rank(void)
{
    pair = (nccl_communicator){.hash = 7, .size = 1};
    ncclCommInitRankConfig(&world);
    if (*scenario_argument)
        ncclCommSplit();
    else
        ncclCommInitRankConfig(&pair);
    ncclAllReduce(&pair, 1, pair_stream);
    ncclAllReduce(&world, 1, world_stream);
    ncclGroupStart();
    ncclAllReduce(&pair, 1, pair_stream);
    ncclAllReduce(&world, 1, world_stream);
    ncclGroupEnd();
}

static pthread_barrier_t both_have_asked;

static void wait_for_both(void *unused)
{
    (void)unused;
    pthread_barrier_wait(&both_have_asked);
}

static void non_blocking(void)
{
    world.is_non_blocking = pair.is_non_blocking = true;
    for (int i = 0; i < 4; i++) {
        if (i < 2)
            ncclCommInitRankConfig(i ? &pair : &world);
        ncclAllReduce(i % 2 ? &pair : &world, 1, i % 2 ? pair_stream : world_stream);
        launch_own_kernel();
        standin_nccl_wait();
    }
    pthread_barrier_init(&both_have_asked, NULL, 2);
    world.before_launch = pair.before_launch = wait_for_both;
    ncclAllReduce(&world, 1, world_stream);
    ncclAllReduce(&pair, 1, pair_stream);
    standin_nccl_wait();
    world.before_launch = NULL;
    ncclAllReduce(&world, 1, world_stream);
    standin_nccl_wait();
}

static void joined_in_a_group(void)
{
    pair.rank = world.rank = 1;
    ncclGroupStart();
    join_both();
    ncclGroupEnd();
    ncclAllReduce(&pair, 1, pair_stream);
    ncclAllReduce(&world, 1, world_stream);
}

static void split(void)
{
    ncclCommInitRankConfig(&world);
    ncclCommSplit();
    ncclAllReduce(&pair, 1, pair_stream);
    ncclAllReduce(&pair, 1, pair_stream);
    if (*scenario_argument)
        (*scenario_argument == 'a' ? ncclCommAbort : ncclCommDestroy)(&pair);
}

static void two_ranks_here(void)
{
    nccl_communicator other = {.hash = pair.hash, .size = 2, .device = 1};
    if (*scenario_argument == 'a') {
        ncclCommInitAll(&other);
    } else {
        if (*scenario_argument == 'g')
            ncclGroupStart();
        ncclCommInitRankConfig(&other);
        ncclCommInitRankConfig(&pair);
        if (*scenario_argument == 'g')
            ncclGroupEnd();
    }
    ncclGroupStart();
    ncclAllReduce(&other, 1, world_stream);
    ncclAllReduce(&pair, 1, pair_stream);
    ncclGroupEnd();
    ncclCommDestroy(&other);
    ncclCommDestroy(&pair);
}

static void windows(void)
{
    CUgraph graph;
    join_both();
    ncclAllReduce(&world, 1, world_stream);
    cuStreamBeginCapture(world_stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    ncclAllReduce(&world, 1, world_stream);
    cuStreamEndCapture(world_stream, &graph);
    ncclGroupStart();
    ncclSend(&pair, 1, 0, pair_stream);
    cuProfilerStart();
    ncclAllReduce(&world, 1, world_stream);
    ncclGroupEnd();
    ncclSend(&pair, 1, 0, pair_stream);
    cuProfilerStop();
    ncclAllReduce(&world, 1, world_stream);
    cuProfilerStart();
    ncclAllReduce(&world, 1, world_stream);
}

static void simulation(void)
{
    join_both();
    ncclGroupStart();
    ncclAllReduce(&world, 1, world_stream);
    ncclGroupSimulateEnd();
    ncclAllReduce(&world, 1, world_stream);
}

static void hang(void)
{
    join_both();
    world.before_launch = wait_for_test;
    FACT("line", __LINE__ + 1);
    ncclAllReduce(&world, 1, world_stream);
    FACT("returned", 1);
}

int main(int argc, char **argv)
{
    static const scenario scenarios[] = {{"series", series},
                                         {"groups", groups},
                                         {"lone-rank", lone_rank},
                                         {"non-blocking", non_blocking},
                                         {"joined-in-a-group", joined_in_a_group},
                                         {"split", split},
                                         {"two-ranks-here", two_ranks_here},
                                         {"windows", windows},
                                         {"simulation", simulation},
                                         {"hang", hang},
                                         {0}};
    CUcontext context;
    CUmodule module;
    cuInit(0);
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxSetCurrent(context);
    cuModuleLoadData(&module, program_image);
    cuModuleGetFunction(&own_kernel, module, SCALE_SYMBOL);
    cuStreamCreateWithPriority(&world_stream, CU_STREAM_NON_BLOCKING, 0);
    cuStreamCreateWithPriority(&pair_stream, CU_STREAM_NON_BLOCKING, -1);
    standin_nccl_start(context);
    run_scenario(scenarios, argc, argv);
    return 2;
}
#else
int main(void)
{
    return 2;
}
#endif
