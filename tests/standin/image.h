/* What a test program gives the stand-in in place of a fat binary: an array of kernels that ends
 * with a null symbol. Kernels have a name and a parameter layout, but no code. */
#ifndef STANDIN_IMAGE_H
#define STANDIN_IMAGE_H

#include <stddef.h>

typedef struct {
    const char *symbol;
    unsigned registers, static_shared_bytes;
    size_t parameter_count;
    struct {
        size_t offset, size;
    } parameters[4];
} image_kernel;

#endif
