#include "common/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void *checked(void *allocated)
{
    if (!allocated) {
        fputs("cuwhy: out of memory\n", stderr);
        exit(2);
    }
    return allocated;
}

void *allocate_zeroed(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

char *copy_string(const char *text)
{
    return text ? checked(strdup(text)) : NULL;
}

char *format_arguments(const char *format, va_list arguments)
{
    char *text = NULL;
    int length = vasprintf(&text, format, arguments);
    return checked(length < 0 ? NULL : text);
}

char *format_string(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_arguments(format, arguments);
    va_end(arguments);
    return text;
}

void *vector_grow(void *items, size_t *capacity, size_t item_size)
{
    /* Many vectors of large items stay short, such as those that each stream has. */
    enum { MOST_FIRST_ITEMS = 8, MOST_FIRST_BYTES = 256 };
    size_t fitting = MAX(1, MOST_FIRST_BYTES / item_size);
    *capacity = *capacity ? *capacity * 2 : MIN(MOST_FIRST_ITEMS, fitting);
    return checked(reallocarray(items, *capacity, item_size));
}
