/* An executable or library on disk, for use by one thread. Addresses are the file's own: a loaded
 * address less the module's bias. A file that cannot be read simply knows nothing. */
#ifndef CUWHY_WRITER_BINARY_H
#define CUWHY_WRITER_BINARY_H

#include "writer/debug_info.h"

#include <stdint.h>

typedef struct binary binary;

/* Keeps libdw off the network. It changes the environment, so call it before starting threads. */
void binaries_stay_local(void);

binary *binary_open(const char *path);
void binary_close(binary *file);

char *binary_build_id(binary *file);                       /* a new string, or NULL */
const char *binary_symbol(binary *file, uint64_t address); /* mangled, or NULL */

/* At least one frame. */
source_frames binary_frames(binary *file, uint64_t address);
void source_frames_free(source_frames *frames);

#endif
