#ifndef CUWHY_TESTS_BASELINE_PROPERTIES_H
#define CUWHY_TESTS_BASELINE_PROPERTIES_H

#include <stdbool.h>
#include <stddef.h>

/* Aborts if the bytes, as a file or as a name in one, break a property. Returns whether they are a
 * valid file with an entry. */
bool check_baseline_properties(const char *text, size_t length);

#endif
