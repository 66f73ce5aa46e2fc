/* Reading memory that may not be what it seems. */
#ifndef CUWHY_PRELOAD_PYTHON_PEEK_H
#define CUWHY_PRELOAD_PYTHON_PEEK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Has the kernel copy, so that a bad address gives false and not a fault. About a microsecond. */
bool peek(void *copy, uintptr_t address, size_t bytes);

static inline uint64_t word_at(const char *object, size_t offset)
{
    uint64_t value;
    memcpy(&value, object + offset, sizeof value);
    return value;
}

static inline int32_t int_at(const char *object, size_t offset)
{
    int32_t value;
    memcpy(&value, object + offset, sizeof value);
    return value;
}

#endif
