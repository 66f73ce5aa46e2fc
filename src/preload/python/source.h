/* A frame's names and line. Every read is fault-proof, so the frame may be any thread's. */
#ifndef CUWHY_PRELOAD_PYTHON_SOURCE_H
#define CUWHY_PRELOAD_PYTHON_SOURCE_H

#include "preload/python/walk.h"

/* In UTF-8, cut short if need be, and empty if unknown. */
typedef struct {
    char function[512];
    char file[PATH_MAX]; /* as the code object has it */
    int32_t line;        /* 0 where the compiler gave the instruction none */
} python_source;

/* False, with all unknown, if the code object's members are not of their types. */
bool read_source(const interpreter *python, const python_frame *frame, python_source *source);

#endif
