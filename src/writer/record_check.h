#ifndef CUWHY_WRITER_RECORD_CHECK_H
#define CUWHY_WRITER_RECORD_CHECK_H

#include <stdbool.h>

/* Whether a record holds all that it claims to, with its enumerations in range. */
bool record_is_sound(const void *record);

#endif
