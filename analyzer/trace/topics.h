/* What is known about libraries' code: which of their frames explain a wait or a pause. Rules key
 * their advice on the topic. */
#ifndef CUWHY_TRACE_TOPICS_H
#define CUWHY_TRACE_TOPICS_H

#include "trace/trace.h"

/* Where a stack has several, the first here counts. */
typedef enum {
    TOPIC_NONE,
    /* Why a library fetches a value from the GPU. */
    TOPIC_GRAD_SCALER,
    TOPIC_METRICS,
    TOPIC_STOP_TEST,
    TOPIC_GRAPH_NORM,
    TOPIC_MASK_INDEXING,
    TOPIC_NONZERO,
    TOPIC_SIZE_FROM_DATA,
    TOPIC_ERROR_CHECK,
    TOPIC_CUBLAS_SCALAR,
    TOPIC_THRUST,
    TOPIC_GENERATING,
    /* Why a library copies an array. */
    TOPIC_NUMPY_ARGUMENT,
    /* What the host does in a pause. */
    TOPIC_COMPILING,
    TOPIC_IMPORTING,
    TOPIC_DATA_LOADER,
    TOPIC_GLOO,
    TOPIC_MPI,
    TOPIC_CUPY_STAGING,
    TOPIC_SAVING,
    TOPIC_COLLECTING,
    TOPIC_CHECKING,
    TOPIC_CPU_VERSION, /* a check, unless it makes the GPU's input */
    TOPIC_RANDOM_DATA,
    TOPIC_SLEEPING,
    TOPIC_COUNT
} topic;

typedef struct {
    uint8_t of_call, of_pause; /* topic */
    bool covers_callees;       /* the pause's topic holds even if the user's code runs inside it */
    bool is_wrapper;           /* the frame only passes a call on, and tells a reader nothing */
    bool is_operator;
    bool waits_for_peers; /* it returns only when other ranks have done their part */
} frame_topics;

frame_topics topics_of_frame(const frame *f);

/* From an NVTX range's name, for traces that have no samples. */
topic topic_of_range(const char *name);

/* What the host is doing in such a pause, as in "28 ms a step waiting for the DataLoader". */
const char *topic_activity(topic about);

/* A new string: the framework's operator that this frame is, as "aten::nonzero"; or NULL. */
char *operator_of_frame(const frame *f);

/* The size of such a call's result depends on the data, so the host has to wait for it. */
static inline bool has_size_from_data(topic about)
{
    return about == TOPIC_GRAPH_NORM || about == TOPIC_MASK_INDEXING || about == TOPIC_NONZERO ||
           about == TOPIC_SIZE_FROM_DATA;
}

#endif
