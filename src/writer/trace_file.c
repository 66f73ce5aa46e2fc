#include "writer/trace_file.h"

#include "common/memory.h"
#include "cuwhy/ring.h"
#include "cuwhy/settings.h"
#include "cuwhy/vocabulary.h"
#include "writer/clock.h"
#include "writer/output_name.h"
#include "writer/say.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    APPLICATION_ID_OFFSET = 68,
    SQLITE_LOCKS_START = 0x40000000,
    SQLITE_LOCKS_BYTES = 512,
    /* A writer holds this byte. flock would not do: NFS makes it collide with SQLite's locks. */
    CLAIM_BYTE = SQLITE_LOCKS_START + 2 * SQLITE_LOCKS_BYTES
};

static bool lock_bytes(int descriptor, off_t start, off_t length)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = start, .l_len = length};
    return !fcntl(descriptor, F_OFD_SETLK, &lock);
}

static bool is_on_network(int descriptor)
{
    static const uint32_t types[] = {0x6969 /* NFS */,        0x517b /* SMB */,
                                     0xff534d42 /* CIFS */,   0xfe534d42 /* SMB2 */,
                                     0x0bd00bd0 /* Lustre */, 0x47504653 /* GPFS */,
                                     0x19830326 /* BeeGFS */, 0x00c36400 /* Ceph */,
                                     0xaad7aaea /* PanFS */,  0x5346414f /* OpenAFS */,
                                     0x6b414653 /* AFS */,    0x01021997 /* 9P */,
                                     0x65735546 /* FUSE */,   0x01161970 /* GFS2 */,
                                     0x7461636f /* OCFS2 */,  0x18031977 /* WekaFS */};
    struct statfs system;
    if (fstatfs(descriptor, &system))
        return false;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if ((uint32_t)system.f_type == types[i])
            return true;
    return false;
}

static void delete_with_journals(const char *path)
{
    static const char *const suffixes[] = {"-wal", "-shm", "-journal", ""};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        char *name = format_string("%s%s", path, suffixes[i]);
        unlink(name);
        free(name);
    }
}

static bool is_same_file(const char *path, const struct stat *file)
{
    struct stat other;
    return !stat(path, &other) && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

/* A file server's clock can make a trace of this very run look older than the run. */
static bool is_in_manifest(const struct stat *file)
{
    const char *path = getenv(RUN_MANIFEST_VARIABLE);
    FILE *manifest = path ? fopen(path, "re") : NULL;
    if (!manifest)
        return false;
    char *entry = NULL;
    size_t capacity = 0;
    bool found = false;
    while (!found && getdelim(&entry, &capacity, '\0', manifest) > 0)
        found = is_same_file(entry, file);
    free(entry);
    fclose(manifest);
    return found;
}

static bool is_from_this_host(const char *path)
{
    char host[HOST_NAME_MAX + 1] = "";
    sqlite3 *trace = NULL;
    sqlite3_stmt *query = NULL;
    bool same = !gethostname(host, sizeof host - 1) &&
                !sqlite3_open_v2(path, &trace, SQLITE_OPEN_READONLY, "unix-none") &&
                !sqlite3_prepare_v2(trace, "SELECT 1 FROM meta WHERE key = 'host' AND value = ?",
                                    -1, &query, NULL) &&
                !sqlite3_bind_text(query, 1, host, -1, SQLITE_STATIC) &&
                sqlite3_step(query) == SQLITE_ROW;
    sqlite3_finalize(query);
    sqlite3_close(trace);
    return same;
}

/* Neither another node's clock nor its locks can be trusted to show that its trace is old. */
static bool may_be_another_nodes(const char *path, int descriptor)
{
    return (process_rank() >= 0 || is_on_network(descriptor)) && !is_from_this_host(path);
}

static bool delete_older_trace(const char *path)
{
    const char *started = getenv(RUN_STARTED_VARIABLE);
    struct stat file;
    if (!started || lstat(path, &file) || !S_ISREG(file.st_mode))
        return false;
    int descriptor = open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    uint32_t id = 0;
    bool replaceable =
        lock_bytes(descriptor, CLAIM_BYTE, 1) &&
        lock_bytes(descriptor, SQLITE_LOCKS_START, SQLITE_LOCKS_BYTES) &&
        pread(descriptor, &id, sizeof id, APPLICATION_ID_OFFSET) == sizeof id &&
        be32toh(id) == CUWHY_APPLICATION_ID && !fstat(descriptor, &file) &&
        file.st_mtim.tv_sec * SECOND + file.st_mtim.tv_nsec < strtoll(started, NULL, 10) &&
        !is_in_manifest(&file) && !may_be_another_nodes(path, descriptor) &&
        is_same_file(path, &file);
    if (replaceable)
        delete_with_journals(path);
    close(descriptor);
    return replaceable;
}

static int create(trace_file *file)
{
    file->descriptor = open(file->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return file->descriptor < 0 ? errno : 0;
}

static int create_with_folders(trace_file *file)
{
    for (char *slash = file->path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        int error = access(file->path, F_OK) && mkdir(file->path, 0777) ? errno : 0;
        *slash = '/';
        if (error && error != EEXIST)
            return error;
    }
    return create(file);
}

static int create_beside(trace_file *file, int pid)
{
    char *wanted = file->path;
    int stem = (int)strlen(wanted);
    if (stem > 3 && !strcmp(wanted + stem - 3, ".db"))
        stem -= 3;
    file->path = format_string("%.*s-%d.db", stem, wanted, pid);
    int error = 0;
    for (int counter = 2; (error = create(file)) == EEXIST; counter++) {
        free(file->path);
        file->path = format_string("%.*s-%d-%d.db", stem, wanted, pid, counter);
    }
    if (!error)
        say("%s exists, so the trace goes to %s", wanted, file->path);
    free(wanted);
    return error;
}

static int create_in_spare_folder(trace_file *file, int pid, int first_error)
{
    char *wanted = file->path;
    file->path = format_string("%s/%s", spare_trace_folder(), wanted);
    int error = create(file);
    if (error == EEXIST)
        error = create_beside(file, pid);
    else if (!error)
        say("cannot write in the working directory (%s), so the trace goes to %s",
            strerror(first_error), file->path);
    free(wanted);
    return error;
}

static journal_mode choose_journal(int descriptor)
{
    /* Where this fails, so does the lock of a writer that would replace the file. */
    if (!lock_bytes(descriptor, CLAIM_BYTE, 1) &&
        (errno == ENOLCK || errno == ENOSYS || errno == EOPNOTSUPP))
        return JOURNAL_WITHOUT_LOCKS;
    return is_on_network(descriptor) ? JOURNAL_ROLLBACK : JOURNAL_WRITE_AHEAD;
}

int trace_file_claim(trace_file *file, const char *program, int pid)
{
    char *problem = NULL;
    file->path = checked(expand_output_name(getenv(SETTING_OUTPUT), program, pid, &problem));
    if (problem)
        say("%s: %s", problem, file->path);
    free(problem);

    int error = create(file);
    if (error == ENOENT)
        error = create_with_folders(file);
    if (error == EEXIST && delete_older_trace(file->path))
        error = create(file);
    if (error == EEXIST)
        error = create_beside(file, pid);
    if (error && !getenv(SETTING_OUTPUT))
        error = create_in_spare_folder(file, pid, error);
    if (error)
        return error;

    file->journal = choose_journal(file->descriptor);
    char *absolute = realpath(file->path, NULL);
    if (absolute) {
        free(file->path);
        file->path = absolute;
    }
    return 0;
}

void tell_run(const char *trace)
{
    const char *path = getenv(RUN_MANIFEST_VARIABLE);
    struct stat manifest;
    if (!path || fstat(WRITER_MANIFEST_FD, &manifest) || !is_same_file(path, &manifest))
        return;
    if (write(WRITER_MANIFEST_FD, trace, strlen(trace) + 1) < 0 && *trace)
        say("cannot tell cuwhy run about %s: %s", trace, strerror(errno));
}

void trace_file_delete(const trace_file *file)
{
    delete_with_journals(file->path);
}

void trace_file_release(trace_file *file)
{
    if (file->descriptor >= 0)
        close(file->descriptor);
    free(file->path);
}
