#include "writer/demangle.h"

#include "common/memory.h"

#include <string.h>

char *__cxa_demangle(const char *symbol, char *buffer, size_t *length, int *status);

bool is_mangled(const char *symbol)
{
    return symbol && !strncmp(symbol, "_Z", 2);
}

char *demangle(const char *symbol)
{
    /* The demangler would take a C function named f for the type float. */
    if (!is_mangled(symbol))
        return checked(strndup(symbol, strcspn(symbol, "@")));
    char *bare = checked(strndup(symbol, strcspn(symbol, ".@")));
    int status = 0;
    char *name = __cxa_demangle(bare, NULL, NULL, &status);
    free(bare);
    return name ? name : copy_string(symbol);
}
