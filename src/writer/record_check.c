#include "writer/record_check.h"

#include "cuwhy/stack_record.h"
#include "cuwhy/vocabulary.h"

#include <stddef.h>
#include <string.h>

static bool holds_strings(const void *record, size_t bytes, size_t offset, int count)
{
    for (; count && offset < bytes; count--)
        offset += strnlen((const char *)record + offset, bytes - offset) + 1;
    return !count && offset <= bytes;
}

static bool arguments_are_sound(const arguments_record *record, size_t bytes)
{
    if (bytes < sizeof *record || record->memory >= MEMORY_KIND_COUNT ||
        bytes - sizeof *record < record->range_count * sizeof(memory_range) +
                                     record->pointer_count * sizeof(pointer_argument))
        return false;
    const memory_range *ranges = (const memory_range *)(record + 1);
    for (uint32_t i = 0; i < record->range_count; i++)
        if (ranges[i].memory >= MEMORY_KIND_COUNT ||
            (ranges[i].mode != ACCESS_READ && ranges[i].mode != ACCESS_WRITE))
            return false;
    return true;
}

static bool operation_is_sound(const operation_record *record, size_t bytes)
{
    return bytes >= sizeof *record && record->kind < OP_KIND_COUNT &&
           record->source_memory < MEMORY_KIND_COUNT &&
           record->destination_memory < MEMORY_KIND_COUNT;
}

bool record_is_sound(const void *record)
{
    uint64_t header = *(const uint64_t *)record;
    size_t bytes = RECORD_BYTES(header);
    switch (RECORD_TYPE(header)) {
    case RECORD_META:
    case RECORD_ENVIRONMENT:
        return holds_strings(record, bytes, offsetof(setting_record, text), 1) &&
               (((const setting_record *)record)->is_number ||
                holds_strings(record, bytes, offsetof(setting_record, text), 2));
    case RECORD_DEVICE:
        return bytes >= sizeof(device_record) && ((const device_record *)record)->ordinal >= 0;
    case RECORD_THREAD:
        return bytes >= sizeof(thread_record);
    case RECORD_API:
        return holds_strings(record, bytes, offsetof(api_record, name), 1) &&
               ((const api_record *)record)->kind < CALL_KIND_COUNT;
    case RECORD_MODULE:
        return holds_strings(record, bytes, offsetof(module_record, path), 1);
    case RECORD_STACK:
        return stack_is_sound(record, bytes);
    case RECORD_FUNCTION:
        return holds_strings(record, bytes, offsetof(function_record, symbol), 1);
    case RECORD_DEVICE_RUNTIME:
        return holds_strings(record, bytes, offsetof(device_runtime_record, symbol), 1) &&
               ((const device_runtime_record *)record)->use <= DEVICE_RUNTIME_LAUNCHES;
    case RECORD_PARAMETER_USES:
        return holds_strings(record, bytes, offsetof(parameter_uses_record, uses), 1);
    case RECORD_STREAM:
        return bytes >= sizeof(stream_record);
    case RECORD_ENTER:
        return bytes >= sizeof(enter_record);
    case RECORD_ARGUMENTS:
        return arguments_are_sound(record, bytes);
    case RECORD_EXIT:
        return bytes >= sizeof(exit_record);
    case RECORD_OPERATION:
        return operation_is_sound(record, bytes);
    case RECORD_OVERHEAD:
        return bytes >= sizeof(overhead_record) &&
               ((const overhead_record *)record)->kind < OVERHEAD_KIND_COUNT;
    case RECORD_OBSERVATION:
        return bytes >= sizeof(observation_record) &&
               ((const observation_record *)record)->kind < OBSERVATION_KIND_COUNT;
    case RECORD_HOST_ACCESS:
        return bytes >= sizeof(host_access_record) &&
               ((const host_access_record *)record)->kind < HOST_ACCESS_KIND_COUNT;
    case RECORD_SAMPLE:
        return bytes >= sizeof(sample_record) && ((const sample_record *)record)->thread;
    case RECORD_GRAPH_NODE:
        return bytes >= sizeof(graph_node_record) &&
               (int64_t)((const graph_node_record *)record)->node != INT64_MIN;
    case RECORD_GRAPH_EDGE:
        return bytes >= sizeof(graph_edge_record) &&
               (int64_t)((const graph_edge_record *)record)->source != INT64_MIN &&
               (int64_t)((const graph_edge_record *)record)->target != INT64_MIN;
    case RECORD_WINDOW:
        return bytes >= sizeof(window_record) &&
               ((const window_record *)record)->change < WINDOW_CHANGE_COUNT;
    case RECORD_RANGE:
        return holds_strings(record, bytes, offsetof(range_record, name), 1);
    case RECORD_RANGE_END:
        return bytes >= sizeof(range_end_record);
    case RECORD_COMMUNICATOR:
        return bytes >= sizeof(communicator_record);
    case RECORD_COLLECTIVE:
        return holds_strings(record, bytes, offsetof(collective_record, function), 1);
    default:
        return false;
    }
}
