/* RECORD_STACK, which defines either a stack or a Python frame for later stacks to use. */
#ifndef CUWHY_STACK_RECORD_H
#define CUWHY_STACK_RECORD_H

#include "cuwhy/records.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* Innermost first: `depth` return addresses, without cuwhy's own frames or CUPTI's, and then the
 * keys of `python_depth` Python frames. */
typedef struct {
    record_header header;
    uint64_t key;
    uint32_t depth, python_depth;
    uint64_t addresses[];
} stack_record;

#define PYTHON_FRAME_MARK UINT32_MAX

typedef struct {
    record_header header;
    uint64_t key;
    uint32_t mark; /* in the place of a stack's depth */
    int32_t line;  /* 0 for a frame that is to be left out of stacks */
    char text[];   /* the function, NUL, the file, NUL; empty if unknown */
} python_frame_record;

static inline bool stack_is_sound(const stack_record *record, size_t bytes)
{
    if (bytes < sizeof *record)
        return false;
    size_t rest = bytes - sizeof *record;
    if (record->depth != PYTHON_FRAME_MARK)
        return rest / sizeof(uint64_t) >= (uint64_t)record->depth + record->python_depth;
    const char *text = ((const python_frame_record *)record)->text;
    size_t file = strnlen(text, rest) + 1;
    return file < rest && memchr(text + file, '\0', rest - file);
}

#endif
