/* The sampler's thread has a descriptor table of its own. So the application cannot see, close or
 * pass on what is opened there, and keeps all of its own allowance. The calls are raw, since a
 * sanitizer or another preloaded library would take the numbers for the application's. */
#ifndef CUWHY_PRELOAD_SAMPLING_DESCRIPTORS_H
#define CUWHY_PRELOAD_SAMPLING_DESCRIPTORS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Leaves the calling thread with a table that holds only stderr. */
bool take_private_descriptors(void);

/* Opens /proc/self/task/TID/NAME, or gives -1. */
int open_task_file(int32_t tid, const char *name);

/* Reads from the file's start, and adds a NUL. False if there is nothing. */
bool read_text(int fd, char *text, size_t room);

/* Maps the file's start, shared and writable, or gives MAP_FAILED. */
void *map_descriptor(int fd, size_t bytes);

/* Leaves -1, and accepts it. */
void close_descriptor(int *fd);

/* Calls `visit` with the number in each entry's name. False if the folder cannot be read. */
bool list_numbers(const char *folder, void (*visit)(int32_t number));

#endif
