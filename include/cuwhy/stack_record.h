/* RECORD_STACK. */
#ifndef CUWHY_STACK_RECORD_H
#define CUWHY_STACK_RECORD_H

#include "cuwhy/records.h"

#include <stdbool.h>
#include <stddef.h>

/* Return addresses, innermost first, without cuwhy's own frames or CUPTI's. */
typedef struct {
    record_header header;
    uint64_t key;
    uint32_t depth;
    uint64_t addresses[];
} stack_record;

static inline bool stack_is_sound(const stack_record *record, size_t bytes)
{
    return bytes >= sizeof *record && (bytes - sizeof *record) / sizeof(uint64_t) >= record->depth;
}

#endif
