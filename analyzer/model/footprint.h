/* The bytes that a call may touch. A copy's are exact. A kernel shows only its pointers, so each is
 * taken to reach the end of its allocation, or the next place at which the same parameter of the
 * same kernel was ever aimed, and to be written unless its type says const. */
#ifndef CUWHY_MODEL_FOOTPRINT_H
#define CUWHY_MODEL_FOOTPRINT_H

#include "common/map.h"
#include "trace/trace.h"

typedef struct {
    uint64_t low, high;
    uint32_t allocation;
    bool may_write;
} extent;

typedef struct {
    const trace *t;
    uint64_t *const_parameters; /* by function, a bit each */
    map reach;                  /* an argument and its address, to where the next chunk begins */
} footprints;

void footprints_build(footprints *f, const trace *t);
void footprints_free(footprints *f);
extent extent_of(const footprints *f, const call *c, const memory_access *access);

/* A bit for each of the first 64 parameters of a demangled name that is a pointer to const. */
uint64_t const_pointer_parameters(const char *signature);
/* The same for those in which every word is a pointer, so that none can be stale padding. */
uint64_t pointer_parameters(const char *signature);

#endif
