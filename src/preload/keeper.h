/* Starts the writer where the application cannot see it. Its parent is the keeper: a process that
 * shares our address space, never execs and has no exit signal, so that neither wait() nor SIGCHLD
 * reveals it. The keeper holds no descriptor. It leaves as soon as the application or the writer
 * has ended, because the address space keeps GPU memory alive. */
#ifndef CUWHY_PRELOAD_KEEPER_H
#define CUWHY_PRELOAD_KEEPER_H

#include <stdbool.h>

/* Returns 0 once the writer is executing, or else an errno value. */
int start_writer(const char *path, int ring_fd);

bool writer_has_ended(void);

/* Spares init two orphans, if the writer ends within a moment. */
void collect_keeper(void);

/* So that `cuwhy run` does not conclude that no process used CUDA. */
void tell_run_of_failure(void);

#endif
