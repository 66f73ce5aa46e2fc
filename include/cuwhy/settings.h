/* The tracer's settings. Each is an environment variable, and an option of `cuwhy run`. */
#ifndef CUWHY_SETTINGS_H
#define CUWHY_SETTINGS_H

#define SETTING_OUTPUT "CUWHY_OUTPUT"     /* a file name with %p, %h, %n, %q{VAR} and %% */
#define SETTING_CUPTI "CUWHY_CUPTI"       /* the path of libcupti, or a word for off */
#define SETTING_WARNINGS "CUWHY_WARNINGS" /* off: no live warnings */
#define SETTING_STACKS "CUWHY_STACKS"     /* off: no call stacks */
#define SETTING_MINE "CUWHY_MINE"         /* globs, separated by colons: the user's code */
#define SETTING_LIBRARY "CUWHY_LIBRARY"   /* the same: not the user's code */

#define DEFAULT_OUTPUT "cuwhy-%n-%p.db"

#include <stdbool.h>
#include <stdlib.h>
#include <strings.h>

static inline bool setting_is_off(const char *variable)
{
    const char *value = getenv(variable);
    return value && (!strcasecmp(value, "0") || !strcasecmp(value, "off") ||
                     !strcasecmp(value, "no") || !strcasecmp(value, "false"));
}

#endif
