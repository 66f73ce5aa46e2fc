/* glibc leaves a child with the lock of dl_iterate_phdr held, if another thread held it at the
 * fork, and the child's first dlopen then hangs. So our walks of the loaded objects, the
 * unwinder's included, take turns with fork. */
#ifndef CUWHY_PRELOAD_FORK_GUARD_H
#define CUWHY_PRELOAD_FORK_GUARD_H

void guard_forks(void);

/* These nest, and threads do not wait for each other. */
void hold_off_fork(void);
void allow_fork(void);

#endif
