#include "trace/topics.h"

#include "common/text.h"

#include <fnmatch.h>
#include <string.h>

typedef enum { EXPLAINS_CALL, EXPLAINS_PAUSE, EXPLAINS_PAUSE_IN_CALLEES } reach;

#define BLOCKING_MPI \
    "?(P)MPI_@(Allreduce|Barrier|Bcast|Reduce*|Allgather*|Gather*|Scatter*|Alltoall*|Scan|Exscan|" \
    "Recv|Send|Ssend|Sendrecv*|Wait*|Probe|Win_fence|Neighbor_*)"

/* An idle worker of ProcessGroupGloo waits for its own process, so it is not among these. */
static const char peer_waits[] =
    "@(" BLOCKING_MPI "|gloo::*|c10d::?(ProcessGroupGloo::@(Send|Recv))Work::wait)";

/* Both are extended globs, and NULL matches anything. A path is a frame's file or its module. A
 * function is its short name, or its operator's. */
static const struct {
    topic about;
    reach explains;
    const char *path, *function;
} known[] = {
    {TOPIC_GRAD_SCALER, EXPLAINS_CALL, "*/torch/*amp/grad_scaler.py", NULL},
    {TOPIC_METRICS, EXPLAINS_CALL, "*/torchmetrics/*", NULL},
    {TOPIC_METRICS, EXPLAINS_CALL, "*lightning*/@(logger_connector|progress|loggers)/*", NULL},
    {TOPIC_STOP_TEST, EXPLAINS_CALL, "*/transformers/generation/*", "_has_unfinished_sequences"},
    {TOPIC_STOP_TEST, EXPLAINS_CALL, "*/transformers/generation/utils.py", "__call__"},
    {TOPIC_GENERATING, EXPLAINS_CALL, "*/transformers/generation/utils.py", "generate"},
    {TOPIC_STOP_TEST, EXPLAINS_CALL, "*/transformers/generation/stopping_criteria.py", NULL},
    {TOPIC_GRAPH_NORM, EXPLAINS_CALL, "*/torch_geometric/*", "gcn_norm"},
    {TOPIC_MASK_INDEXING, EXPLAINS_CALL, NULL,
     "aten::@(index|index_put|index_put_|_index_put_impl_|masked_select)"},
    {TOPIC_NONZERO, EXPLAINS_CALL, NULL, "aten::@(nonzero|nonzero_numpy|argwhere)"},
    {TOPIC_SIZE_FROM_DATA, EXPLAINS_CALL, NULL, "aten::@(?(_)unique*|bincount|repeat_interleave)"},
    {TOPIC_ERROR_CHECK, EXPLAINS_CALL, NULL, "aten::_linalg_check_errors"},
    {TOPIC_CUBLAS_SCALAR, EXPLAINS_CALL, "*/libcublas*",
     "cublas*@([dD]ot|[nN]rm2|[aA]sum|[aA]max|[aA]min)*"},
    {TOPIC_THRUST, EXPLAINS_CALL, NULL, "thrust::*"},
    {TOPIC_NUMPY_ARGUMENT, EXPLAINS_CALL, "*/numba/cuda/args.py", NULL},

    {TOPIC_COMPILING, EXPLAINS_PAUSE_IN_CALLEES,
     "*/torch/@(_dynamo/convert_frame|_inductor/compile_fx).py", "@(_compile|compile_fx*)"},
    {TOPIC_COMPILING, EXPLAINS_PAUSE_IN_CALLEES,
     "*/@(triton/compiler/*|jax/_src/compiler.py|cupy/cuda/compiler.py)", NULL},
    {TOPIC_COMPILING, EXPLAINS_PAUSE_IN_CALLEES, "*/jax/_src/interpreters/@(partial_eval|mlir).py",
     NULL},
    {TOPIC_COMPILING, EXPLAINS_PAUSE_IN_CALLEES, "*/numba*/compiler.py", NULL},
    {TOPIC_COMPILING, EXPLAINS_PAUSE_IN_CALLEES, "*/triton/runtime/autotuner.py", "_bench"},
    {TOPIC_COMPILING, EXPLAINS_PAUSE_IN_CALLEES, "*/torch/_inductor/runtime/benchmarking.py", NULL},
    {TOPIC_COMPILING, EXPLAINS_PAUSE, "*/lib@(nvrtc|nvJitLink|nvidia-ptxjitcompiler)*", NULL},
    {TOPIC_IMPORTING, EXPLAINS_PAUSE_IN_CALLEES, "<frozen importlib*", NULL},
    {TOPIC_DATA_LOADER, EXPLAINS_PAUSE_IN_CALLEES, "*/torch/utils/data/dataloader.py", NULL},
    {TOPIC_GLOO, EXPLAINS_PAUSE, NULL, "@(gloo::*|c10d::ProcessGroupGloo*)"},
    {TOPIC_MPI, EXPLAINS_PAUSE, NULL, BLOCKING_MPI},
    {TOPIC_CUPY_STAGING, EXPLAINS_PAUSE, "*/cupy/_creation/from_data.py", NULL},
    {TOPIC_SAVING, EXPLAINS_PAUSE, "*/@(torch/serialization.py|safetensors/*|tensorboard/*)", NULL},
    {TOPIC_COLLECTING, EXPLAINS_PAUSE, "*python*", "@(gc_collect*|_PyGC_Collect*)"},
    /* Programs name their own checks by convention. */
    {TOPIC_CHECKING, EXPLAINS_PAUSE_IN_CALLEES, NULL,
     "@([vV]erif[yi]*|*[gG]old?(en)|check?([A-Z_])[rR]esult*|*allclose|*_ref)"},
    {TOPIC_CPU_VERSION, EXPLAINS_PAUSE_IN_CALLEES, NULL,
     "@([vV]alidate[A-Z_]*|[rR]eference*|*@(_r|R)eference|ref_*|*_cpu|cpu_*|*CPU)"},
    {TOPIC_RANDOM_DATA, EXPLAINS_PAUSE, NULL,
     "@(?(__)rand?(om)?(_r)|?(__)[dlm]rand48*|std::@(mersenne_twister|linear_congruential)_engine*|"
     "std::*_distribution*)"},
    {TOPIC_SLEEPING, EXPLAINS_PAUSE, "*/libc[.-]*", "*sleep*"},
};

static const char wrapper_paths[] =
    "*/@(?(_)contextlib|functools|nn/modules/module|torch/_ops|torch/overrides|torch/"
    "_compile|torch/_jit_internal|torch/utils/_device|_dynamo/eval_frame|traceback_util).py";
static const char wrapper_functions[] =
    "@(?(*.)?(_)@(wrap*|inner|decorat*|fn)|*<lambda>|*<genexpr>|*<listcomp>)";

static const char *const activities[TOPIC_COUNT] = {
    [TOPIC_COMPILING] = "compiling",
    [TOPIC_IMPORTING] = "importing modules",
    [TOPIC_DATA_LOADER] = "waiting for the DataLoader",
    [TOPIC_GLOO] = "in a collective over gloo",
    [TOPIC_MPI] = "in a blocking call of MPI",
    [TOPIC_CUPY_STAGING] = "staging an array for CuPy",
    [TOPIC_SAVING] = "saving or logging",
    [TOPIC_COLLECTING] = "collecting garbage",
    [TOPIC_CHECKING] = "checking results on the CPU",
    [TOPIC_RANDOM_DATA] = "making random data",
    [TOPIC_SLEEPING] = "sleeping"};

static bool matches(const char *glob, const char *text)
{
    return !glob || (text && !fnmatch(glob, text, FNM_EXTMATCH));
}

char *operator_of_frame(const frame *f)
{
    static const char native[] = "at::_ops::";
    const char *name = f->function ? f->function : "";
    /* An imported profile gives the operator's own name. */
    if (!strncmp(name, "aten::", strlen("aten::")))
        return copy_string(name);
    const char *end = strncmp(name, native, strlen(native)) ? NULL : strstr(name, "::call(");
    if (!end)
        return NULL;
    name += strlen(native);
    /* An overload's name follows the operator's, and mostly begins with a capital: index_Tensor. */
    for (const char *at = name + 1; at < end; at++)
        if (at[-1] == '_' && *at >= 'A' && *at <= 'Z')
            end = at - 1;
    return format_string("aten::%.*s", (int)(end - name), name);
}

frame_topics topics_of_frame(const frame *f)
{
    char *function = operator_of_frame(f);
    frame_topics found = {.is_operator = function != NULL};
    if (!function && f->function)
        function = f->python ? copy_string(f->function) : short_function_name(f->function);
    /* Python's names come with their class. */
    const char *name =
        f->python && function && strrchr(function, '.') ? strrchr(function, '.') + 1 : function;
    for (size_t i = COUNT_OF(known); i-- > 0;) {
        if (!(matches(known[i].path, f->file) || matches(known[i].path, f->module)) ||
            !matches(known[i].function, name))
            continue;
        if (known[i].explains == EXPLAINS_CALL) {
            found.of_call = (uint8_t)known[i].about;
        } else {
            found.of_pause = (uint8_t)known[i].about;
            found.covers_callees = known[i].explains == EXPLAINS_PAUSE_IN_CALLEES;
        }
    }
    found.waits_for_peers = !f->python && matches(peer_waits, name);
    found.is_wrapper =
        f->python && (matches(wrapper_paths, f->file) || matches(wrapper_functions, function));
    free(function);
    return found;
}

topic topic_of_range(const char *name)
{
    /* PyTorch's profiler and emit_nvtx both put this around a loader's __next__. */
    return name && strstr(name, "enumerate(DataLoader)") ? TOPIC_DATA_LOADER : TOPIC_NONE;
}

const char *topic_activity(topic about)
{
    return activities[about];
}
