/* Call stacks, as keys. The writer gives the addresses their names. Under a Python frame, a stack
 * is the native frames inside the interpreter's innermost, and then Python's. */
#ifndef CUWHY_PRELOAD_STACK_H
#define CUWHY_PRELOAD_STACK_H

#include "preload/objects.h"

/* Safe to repeat, from any thread. */
void load_unwinder(void);
const char *unwinder_name(void);

/* Call before the first CUPTI callback. */
void hide_cupti_frames(address_span cupti);

/* The calling thread's stack, defined in the ring if it is new; 0 if there is none. */
uint64_t current_stack(void);

/* Defines the module that holds a host address, so that the writer can name it. */
void define_module_at(uint64_t address);

#endif
