/* Tells profiles apart, and from other files, by how they begin. */
#ifndef CUWHY_TRACE_IMPORT_RECOGNISE_H
#define CUWHY_TRACE_IMPORT_RECOGNISE_H

#include "trace/import/input.h"

typedef enum {
    CONTENT_UNKNOWN,
    CONTENT_DAMAGED, /* it cannot be read or unpacked */
    CONTENT_UTF16,
    CONTENT_OTHER_JSON,
    CONTENT_OTHER_DATABASE,
    /* The rest are profiles. */
    CONTENT_PYTORCH,
    CONTENT_NSYS_EXPORT,
    CONTENT_NSYS_REPORT
} content;

/* Of the first piece. Any database counts as an export here. */
content content_of_input(const input *in);

/* Of a regular file; anything else is unknown, and is not opened. */
content content_of_file(const char *path);

static inline bool is_profile(content found)
{
    return found >= CONTENT_PYTORCH;
}

/* Complains if writing there would destroy a profile. The path may be NULL. */
bool output_spares_profiles(const char *path);

#endif
