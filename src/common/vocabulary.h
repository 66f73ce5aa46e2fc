/* The stored names of the enumerations in cuwhy/vocabulary.h, and the schema's text. */
#ifndef CUWHY_COMMON_VOCABULARY_H
#define CUWHY_COMMON_VOCABULARY_H

#include "cuwhy/vocabulary.h"

extern const char *const call_kind_names[CALL_KIND_COUNT];
extern const char *const stream_kind_names[STREAM_KIND_COUNT];
extern const char *const memory_kind_names[MEMORY_KIND_COUNT];
extern const char *const access_mode_names[ACCESS_MODE_COUNT];
extern const char *const operation_kind_names[OP_KIND_COUNT];
extern const char *const overhead_kind_names[OVERHEAD_KIND_COUNT];
extern const char *const observation_kind_names[OBSERVATION_KIND_COUNT];
extern const char *const host_access_kind_names[HOST_ACCESS_KIND_COUNT];
extern const char *const unwatched_reason_names[UNWATCHED_REASON_COUNT];

/* include/cuwhy/schema.sql */
extern const char trace_schema[];

/* A name that is not in the list gives 0, which stands for "other" or "unknown". */
int code_of_name(const char *const *names, int count, const char *name);

/* Whether a kernel runs NCCL's collectives, by its name or symbol, which may be NULL. */
bool is_nccl_kernel(const char *name);

#endif
