#ifndef CUWHY_WRITER_DEMANGLE_H
#define CUWHY_WRITER_DEMANGLE_H

#include <stdbool.h>

bool is_mangled(const char *symbol);

/* A new string, without a symbol version or a clone's suffix. A C name stays as it is. */
char *demangle(const char *symbol);

#endif
