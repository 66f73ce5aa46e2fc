/* Which definitions the writer already has. The set takes no lock and has a fixed size: when it
 * forgets a key, the definition is merely sent again. Add a key only after its record is in the
 * ring, or another thread's use could overtake it. */
#ifndef CUWHY_PRELOAD_SENT_H
#define CUWHY_PRELOAD_SENT_H

#include <stdbool.h>
#include <stdint.h>

/* Hash seeds that keep the kinds of key apart. */
enum { KEY_MODULE = 1, KEY_STACK, KEY_FUNCTION, KEY_STUB, KEY_STREAM };

bool was_sent(uint64_t key);
void mark_sent(uint64_t key);
void forget_sent(uint64_t key);

#endif
