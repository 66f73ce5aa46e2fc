/* Spares a loop the unwinding of the same stack in every lap. A stack is the same as before if it
 * is as deep, and every word in it that held one of its return addresses still does. */
#ifndef CUWHY_PRELOAD_UNWIND_CACHE_H
#define CUWHY_PRELOAD_UNWIND_CACHE_H

#include <stdint.h>

typedef int (*unwinder)(void **addresses, int capacity);

/* As `unwind`. `place` tells apart callers whose native stacks are equally deep. */
int unwind_cached(unwinder unwind, void **addresses, int capacity, uint64_t place);

#endif
