#include "trace/import/recognise.h"

#include "base/complain.h"
#include "trace/file.h"
#include "trace/import/nsys.h"

#include <string.h>
#include <sys/stat.h>

static bool begins_with(const input *in, const char *start)
{
    return in->length >= strlen(start) && !memcmp(in->piece, start, strlen(start));
}

static bool holds(const input *in, const char *text)
{
    return memmem(in->piece, in->length, text, strlen(text)) != NULL;
}

static bool looks_like_json(const input *in)
{
    size_t at = begins_with(in, "\xef\xbb\xbf") ? 3 : 0;
    while (at < in->length && in->piece[at] && strchr(" \t\r\n", in->piece[at]))
        at++;
    return at < in->length && (in->piece[at] == '{' || in->piece[at] == '[');
}

/* Many tools write traceEvents, and cuwhy is one of them. */
static bool looks_like_pytorch(const input *in)
{
    static const char *const marks[] = {"\"schemaVersion\"", "\"distributedInfo\"", "\"cpu_op\"",
                                        "\"cuda_runtime\""};
    bool marked = false;
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        marked = marked || holds(in, marks[i]);
    return marked && (holds(in, "\"traceEvents\"") || holds(in, "\"deviceProperties\""));
}

content content_of_input(const input *in)
{
    if (begins_with(in, "SQLite format 3"))
        return CONTENT_NSYS_EXPORT;
    if (looks_like_json(in))
        return looks_like_pytorch(in) ? CONTENT_PYTORCH : CONTENT_OTHER_JSON;
    if (begins_with(in, "NVIDIA Tegra Profiler"))
        return CONTENT_NSYS_REPORT;
    bool has_utf16_mark = begins_with(in, "\xff\xfe") || begins_with(in, "\xfe\xff");
    return has_utf16_mark ? CONTENT_UTF16 : CONTENT_UNKNOWN;
}

/* A gzipped database cannot be asked for its tables. One in write-ahead mode is not opened, since
 * that would leave files beside it, and nsys makes none. */
static bool is_other_database(const input *in, const char *path)
{
    return is_trace_header(in->piece, in->length) || is_write_ahead_header(in->piece, in->length) ||
           (gzdirect(in->file) && nsys_is_foreign(path));
}

content content_of_file(const char *path)
{
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode))
        return CONTENT_UNKNOWN;
    input in;
    char *problem = input_open(&in, path);
    content found = problem ? CONTENT_DAMAGED : content_of_input(&in);
    if (found == CONTENT_NSYS_EXPORT && is_other_database(&in, path))
        found = CONTENT_OTHER_DATABASE;
    input_close(&in);
    free(problem);
    return found;
}

bool output_spares_profiles(const char *path)
{
    prepare_sqlite();
    bool destroys = path && strcmp(path, "-") != 0 && is_profile(content_of_file(path));
    if (destroys)
        complain("will not overwrite %s: it is a profile", path);
    return !destroys;
}
