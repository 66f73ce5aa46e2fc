#include "base/complain.h"

#include "base/progress.h"
#include "common/memory.h"
#include "common/text.h"

#include <stdarg.h>
#include <stdio.h>

void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = format_arguments(format, arguments);
    va_end(arguments);
    char *line = printable(message);
    show_step(NULL);
    fprintf(stderr, "cuwhy: %s\n", line);
    free(line);
    free(message);
}
