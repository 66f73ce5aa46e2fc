/* One line on standard error, if that is a terminal and the work has lasted a second. */
#ifndef CUWHY_IMPORT_PROGRESS_H
#define CUWHY_IMPORT_PROGRESS_H

#include <stdint.h>

/* `step` must be a constant; a total of 0 is unknown. */
void import_progress(const char *step, int64_t done, int64_t total);
void progress_tick(void);
void progress_erase(void);

#endif
