/* Figures and users' text, as people read them. */
#ifndef CUWHY_COMMON_TEXT_H
#define CUWHY_COMMON_TEXT_H

#include <stdint.h>

/* Returned by value, so that duration_text(ns).text can stand in a printf call. */
typedef struct {
    char text[32];
} short_text;

short_text duration_text(int64_t nanoseconds); /* "4.1 ms" */
short_text bytes_text(uint64_t bytes);         /* "288 MiB" */

/* A new string of valid UTF-8, in which control characters and stray bytes are \xNN, so that it
 * can neither steer a terminal nor break a line. NULL stays NULL. */
char *printable(const char *text);

/* A new string: a demangled name without return type, template arguments and parameters. */
char *short_function_name(const char *demangled);

const char *base_name(const char *path);

#endif
