/* Shared by the files of the stand-in libcuda. */
#ifndef STANDIN_DRIVER_H
#define STANDIN_DRIVER_H

#include "standin.h"

#define DEVICE_COUNT 2

#pragma GCC visibility push(hidden)

/* Success if CUDA is initialised in this process and the thread has a context. */
CUresult context_status(void);
CUresult initialisation_status(void);
CUcontext current_context(void);
uint32_t current_device(void);

/* Stamps the record with the time, the open call and the thread's context. */
void report_activity(activity *done);
void report_resource(CUpti_CallbackId id, CUstream stream, void *descriptor);

/* Runs the work in the stream, or adds it to the graph that the stream is capturing. */
CUresult submit(CUstream stream, activity work);
CUresult check_stream(CUstream stream);

/* For a reset. The streams and events of every context end. */
void release_memory_of(CUcontext context);
void release_streams_and_events(void);

#pragma GCC visibility pop

/* `work` may use `stream0`, the stream that handle 0 means in this entry point. */
#define ENTRY_POINT(name, default_stream, status, symbol, parameters, arguments, work) \
    CUresult name parameters \
    { \
        __attribute__((unused)) CUstream stream0 = default_stream; \
        name##_params given = {UNPACK arguments}; \
        api_call call = { \
            .domain = CUPTI_CB_DOMAIN_DRIVER_API, \
            .id = CUPTI_DRIVER_TRACE_CBID_##name, \
            .data = {.functionName = #name, .functionParams = &given, .symbolName = symbol}}; \
        standin_enter(&call); \
        CUresult result = status; \
        if (result == CUDA_SUCCESS) \
            result = work; \
        standin_leave(&call, &result); \
        return result; \
    }

/* A call without parameters has no parameter struct. */
#define PLAIN_CALL(name, work) \
    CUresult name(void) \
    { \
        api_call call = {.domain = CUPTI_CB_DOMAIN_DRIVER_API, \
                         .id = CUPTI_DRIVER_TRACE_CBID_##name, \
                         .data.functionName = #name}; \
        standin_enter(&call); \
        CUresult result = context_status(); \
        if (result == CUDA_SUCCESS) \
            result = work; \
        standin_leave(&call, &result); \
        return result; \
    }

#define DRIVER_CALL(name, parameters, arguments, work) \
    ENTRY_POINT(name, CU_STREAM_LEGACY, context_status(), NULL, parameters, arguments, work)

/* Defines the legacy form and the per-thread one, whose suffix is _ptsz or _ptds. */
#define STREAM_CALL(name, suffix, parameters, arguments, work) \
    DRIVER_CALL(name, parameters, arguments, work) \
    ENTRY_POINT(name##suffix, CU_STREAM_PER_THREAD, context_status(), NULL, parameters, arguments, \
                work)

#define OR_DEFAULT(stream) ((stream) ? (stream) : stream0)

#endif
