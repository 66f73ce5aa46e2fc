/* Random CUDA programs as traces in memory, with the order that CUDA's rules give their calls. */
#ifndef CUWHY_TESTS_RANDOM_PROGRAM_H
#define CUWHY_TESTS_RANDOM_PROGRAM_H

#include "trace/trace.h"

enum { PROGRAM_CALLS = 63, PROGRAM_SMS = 8, PROGRAM_THREADS_PER_SM = 2048 };

typedef uint64_t call_set; /* a bit for each */
#define CALL_BIT(index) ((call_set)1 << (index))

typedef struct {
    trace t;
    call_set follows[PROGRAM_CALLS + 1]; /* the calls whose work is sure to end before its own */
} random_program;

uint32_t random_below(uint64_t *seed, uint32_t limit);
void random_program_build(random_program *p, uint64_t *seed);

#endif
