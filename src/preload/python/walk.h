/* From a thread state to its frames, as code objects and instruction offsets. */
#ifndef CUWHY_PRELOAD_PYTHON_WALK_H
#define CUWHY_PRELOAD_PYTHON_WALK_H

#include "preload/python/interpreter.h"

enum { MAX_PYTHON_DEPTH = 128, MAX_TRAIL = 6 * MAX_PYTHON_DEPTH };

typedef struct {
    uint64_t key; /* differs for another code object at the same address */
    uintptr_t code;
    uint32_t instruction; /* in code units */
} python_frame;

typedef struct {
    uint32_t depth;
    python_frame frames[MAX_PYTHON_DEPTH]; /* innermost first */
} python_stack;

/* The words that a walk depended on. Each one's address follows from those before it. */
typedef struct {
    uint32_t count;
    struct {
        uintptr_t address;
        uint64_t value;
    } words[MAX_TRAIL];
} walk_trail;

/* The walks give false, and no frames, if they meet something that is not a frame. */

/* Trusts the pointers that it follows. */
bool walk_own_thread(const interpreter *python, uintptr_t thread, python_stack *stack);

/* Never faults, and is a hundred times slower. The trail may be NULL. */
bool walk_carefully(const interpreter *python, uintptr_t thread, uint32_t max_depth,
                    python_stack *stack, walk_trail *trail);

#endif
