/* The Python half of a call's stack. Nothing here takes the GIL or touches an object's count: a
 * thread's frames cannot change while it is inside a call to C. */
#ifndef CUWHY_PRELOAD_PYTHON_FRAMES_H
#define CUWHY_PRELOAD_PYTHON_FRAMES_H

#include "preload/python/walk.h"

/* The calling thread's frames, then those of a thread that waits for it. True if it has any of
 * its own. */
bool capture_python_frames(const interpreter *python, python_stack *stack);

/* Defines in the ring those that are new. */
bool define_python_frames(const interpreter *python, const python_stack *stack);

#endif
