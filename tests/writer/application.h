/* Plays the library's part: starts the real writer, and sends feed.h's records through a ring. */
#ifndef CUWHY_TESTS_WRITER_APPLICATION_H
#define CUWHY_TESTS_WRITER_APPLICATION_H

#include "cuwhy/ring.h"

#include <sys/resource.h>

typedef struct {
    const char *output;
    const char *manifest; /* with it, the writer is under a `cuwhy run` that began just now */
    rlim_t file_size_limit;
} writer_options;

typedef struct {
    int descriptor, writer;
    ring_control *control;
} application;

/* Returns once the writer runs or has failed. Records go to the one started last. */
application start_application(writer_options options);

/* Space for a record, which the caller fills or leaves half-written. */
uint64_t *reserve(uint64_t bytes);

/* Both return the writer's last state. */
writer_state exit_normally(application app);
writer_state die(application app);

#endif
