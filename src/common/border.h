/* The border between the user's code and everything else. The live warning and the report both
 * blame the innermost frame on the user's side of it. */
#ifndef CUWHY_COMMON_BORDER_H
#define CUWHY_COMMON_BORDER_H

#include "common/memory.h"

#include <stdbool.h>

typedef VECTOR(char *) glob_list;

typedef struct {
    glob_list mine, library;
} code_border;

/* Any member may be NULL. */
typedef struct {
    const char *function, *file, *module;
    unsigned char *memo; /* zeroed at first; spares judging the frame again for the same border */
} frame_names;

typedef enum {
    FRAME_SYSTEM,  /* CUDA itself, nvcc's stubs, the C and C++ libraries, the interpreter */
    FRAME_LIBRARY, /* someone else's code that is worth naming: Thrust, cuBLAS, PyTorch */
    FRAME_USER
} frame_owner;

/* Adds the globs of CUWHY_MINE and CUWHY_LIBRARY. */
void border_from_environment(code_border *border);
void border_free(code_border *border);

frame_owner owner_of_frame(const code_border *border, const frame_names *frame);

/* A new string: what to call the library that a FRAME_LIBRARY frame is in. */
char *library_of_frame(const frame_names *frame);

/* The frame to blame, among a stack's, innermost first: the first of the user's, preferring one
 * with a source line; else the first of a library; else the outermost. count must not be 0. */
size_t blamed_frame(const code_border *border, const frame_names *frames, size_t count);

/* The outermost library frame inside the blamed one, or `blamed` if the call went through none. */
size_t entered_library(const code_border *border, const frame_names *frames, size_t blamed);

#endif
