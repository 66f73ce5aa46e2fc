/* A place in the user's code, as a result names it. */
#ifndef CUWHY_RESULT_SITE_H
#define CUWHY_RESULT_SITE_H

#include "base/arena.h"
#include "base/phrase.h"
#include "rules/rule.h"

#define NO_NUMBER NO_TIME

typedef struct {
    const char *file, *function;
    int64_t line;
} library_frame;

/* Where in the user's code a call was made. */
typedef struct {
    site_role role;
    uint32_t call; /* in its trace; 0 if there is no such site */
    const char *api, *file, *function, *module;
    int64_t line, offset;
    const char *library;       /* that made the call for the user */
    const char *range;         /* the NVTX ranges around the call */
    LIST(library_frame) via;   /* the frames that matter under this line, outermost first */
    const char *operator_name; /* the framework's, such as "aten::nonzero" */
} site_result;

phrase place_of_site(const site_result *s); /* "train.py:14", or empty */

#endif
