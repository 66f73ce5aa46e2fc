/* Tidying up when a signal ends the command. */
#ifndef CUWHY_BASE_ENDINGS_H
#define CUWHY_BASE_ENDINGS_H

typedef enum { TIDY_PROGRESS, TIDY_TEMPORARIES, TIDY_TASK_COUNT } tidy_task;

/* `tidy` runs in a signal handler, and the signal then ends the command as usual. Signals that are
 * ignored or handled already are left alone. */
void before_fatal_signal(tidy_task task, void (*tidy)(void));

#endif
