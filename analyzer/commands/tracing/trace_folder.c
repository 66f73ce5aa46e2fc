#include "commands/tracing/trace_folder.h"

#include "common/memory.h"
#include "common/text.h"
#include "cuwhy/settings.h"
#include "writer/output_name.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char *name_for(const char *program, int pid)
{
    char *problem = NULL; /* the writer reports it, if it still holds in the traced process */
    char *name = checked(expand_output_name(getenv(SETTING_OUTPUT), program, pid, &problem));
    free(problem);
    return name;
}

char *escape_output_name(const char *path)
{
    char *escaped = NEW_ARRAY(char, 2 * strlen(path) + 1);
    for (char *end = escaped; *path; path++) {
        *end++ = *path;
        if (*path == '%')
            *end++ = '%';
    }
    return escaped;
}

void anchor_output_name(void)
{
    char *name = name_for("program", 1);
    char *directory = name[0] == '/' ? NULL : getcwd(NULL, 0);
    free(name);
    if (!directory)
        return;
    char *escaped = escape_output_name(directory);
    const char *pattern = getenv(SETTING_OUTPUT);
    char *anchored = format_string("%s%s%s", escaped, *base_name(directory) ? "/" : "",
                                   pattern && *pattern ? pattern : DEFAULT_OUTPUT);
    setenv(SETTING_OUTPUT, anchored, 1);
    free(anchored);
    free(escaped);
    free(directory);
}

char *trace_folder(void)
{
    char *one = name_for("a", 1);
    char *other = name_for("b", 2);
    size_t length = 0;
    for (size_t i = 0; one[i] && one[i] == other[i]; i++)
        if (one[i] == '/')
            length = MAX(i, 1);
    char *folder = length ? checked(strndup(one, length)) : copy_string(".");
    free(one);
    free(other);
    return folder;
}

char *existing_trace_folder(void)
{
    char *folder = trace_folder();
    while (access(folder, F_OK) && errno == ENOENT) {
        char *slash = strrchr(folder, '/');
        if (!slash) {
            free(folder);
            return copy_string(".");
        }
        slash[slash == folder] = '\0';
    }
    return folder;
}

int make_folders(const char *folder)
{
    char *path = format_string("%s/", folder);
    int error = 0;
    for (char *slash = path; !error && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        /* Other ranks may be creating it too. */
        error = access(path, F_OK) && mkdir(path, ACCESSPERMS) && errno != EEXIST ? errno : 0;
        *slash = '/';
    }
    free(path);
    return error;
}

/* access() is not enough: it lets root into /proc, and knows nothing of quotas. */
int try_writing_in(const char *folder)
{
    char *path = format_string("%s/.cuwhy-XXXXXX", folder);
    int descriptor = mkstemp(path);
    int error = descriptor < 0 ? errno : 0;
    if (descriptor >= 0) {
        close(descriptor);
        unlink(path);
    }
    free(path);
    return error;
}
