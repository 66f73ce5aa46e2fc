#include "common/vocabulary.h"

#include <string.h>

const char *const call_kind_names[] = {CUWHY_CALL_KINDS(CUWHY_CALL_NAME)};
const char *const stream_kind_names[] = {CUWHY_STREAM_KINDS(CUWHY_NAME)};
const char *const memory_kind_names[] = {CUWHY_MEMORY_KINDS(CUWHY_NAME)};
const char *const access_mode_names[] = {CUWHY_ACCESS_MODES(CUWHY_NAME)};
const char *const operation_kind_names[] = {CUWHY_OPERATION_KINDS(CUWHY_NAME)};
const char *const overhead_kind_names[] = {CUWHY_OVERHEAD_KINDS(CUWHY_NAME)};
const char *const observation_kind_names[] = {CUWHY_OBSERVATION_KINDS(CUWHY_NAME)};
const char *const host_access_kind_names[] = {CUWHY_HOST_ACCESS_KINDS(CUWHY_NAME)};
const char *const unwatched_reason_names[] = {CUWHY_UNWATCHED_REASONS(CUWHY_NAME)};

const char trace_schema[] =
#include "schema.inc"
    ;

int code_of_name(const char *const *names, int count, const char *name)
{
    for (int code = 0; name && code < count; code++)
        if (!strcmp(names[code], name))
            return code;
    return 0;
}

bool is_nccl_kernel(const char *name)
{
    return name &&
           (strstr(name, "ncclDevKernel") || strstr(name, "ncclKernel") || strstr(name, "ncclSym"));
}
