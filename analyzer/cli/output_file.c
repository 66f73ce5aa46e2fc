#include "cli/output_file.h"

#include "cli/complain.h"
#include "common/memory.h"
#include "common/text.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool means_stdout(const char *path)
{
    return !path || !strcmp(path, "-");
}

static bool same_file(const char *one, const char *other)
{
    struct stat a, b;
    return !stat(one, &a) && !stat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static bool is_database(const char *path)
{
    static const char magic[] = "SQLite format 3";
    struct stat status;
    FILE *file = !stat(path, &status) && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    char start[sizeof magic];
    bool found = fread(start, sizeof start, 1, file) && !memcmp(start, magic, sizeof magic);
    fclose(file);
    return found;
}

static bool is_side_file(const char *path)
{
    const char *suffix = strrchr(path, '-');
    if (!suffix ||
        !(!strcmp(suffix, "-wal") || !strcmp(suffix, "-shm") || !strcmp(suffix, "-journal")))
        return false;
    char *database = checked(strndup(path, (size_t)(suffix - path)));
    bool found = is_database(database);
    free(database);
    return found;
}

bool output_is_allowed(const char *path, char *const *inputs, size_t input_count)
{
    if (means_stdout(path))
        return true;
    bool precious = is_database(path) || is_side_file(path);
    for (size_t i = 0; i < input_count; i++)
        precious = precious || same_file(path, inputs[i]);
    if (precious)
        complain("will not overwrite %s: it is an input, a trace or another database", path);
    return !precious;
}

/* These three return 0 or an errno. */
static int write_and_close(FILE *file, const char *text)
{
    if (!file)
        return errno;
    int error = fputs(text, file) < 0 ? errno : 0;
    return fclose(file) && !error ? errno : error;
}

static int replace_file(const char *path, mode_t mode, const char *text)
{
    char *draft = format_string("%.*s.cuwhy-XXXXXX", (int)(base_name(path) - path), path);
    int descriptor = mkstemp(draft);
    int error = descriptor < 0 ? errno : 0;
    if (descriptor >= 0) {
        fchmod(descriptor, mode); /* some file systems have no modes */
        error = write_and_close(fdopen(descriptor, "w"), text);
        if (!error && rename(draft, path))
            error = errno;
        if (error)
            unlink(draft);
    }
    free(draft);
    return error;
}

static int write_file(const char *path, const char *text)
{
    struct stat status;
    if (lstat(path, &status)) {
        mode_t mask = umask(0);
        umask(mask);
        return replace_file(path, DEFFILEMODE & ~mask, text);
    }
    /* Devices, pipes, dangling links and redirected streams are written through, not replaced. */
    if (stat(path, &status) || !S_ISREG(status.st_mode) || !strncmp(path, "/dev/std", 8) ||
        !strncmp(path, "/dev/fd/", 8))
        return write_and_close(fopen(path, "ae"), text);
    char *target = access(path, W_OK) ? NULL : realpath(path, NULL);
    int error = target ? replace_file(target, status.st_mode & ACCESSPERMS, text) : errno;
    free(target);
    return error;
}

bool write_output(const char *path, const char *text)
{
    signal(SIGXFSZ, SIG_IGN); /* a size limit is then an error like any other */
    if (means_stdout(path)) {
        fputs(text, stdout); /* main reports a failure */
        return true;
    }
    int error = write_file(path, text);
    if (error)
        complain("cannot write %s: %s", path, strerror(error));
    return !error;
}
