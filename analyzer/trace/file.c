#include "trace/file.h"

#include "cuwhy/vocabulary.h"
#include "trace/limits.h"
#include "trace/overlay.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* From SQLite's file format. */
enum { HEADER_BYTES = 100, READ_VERSION_AT = 19, WRITE_AHEAD_VERSION = 2, APPLICATION_ID_AT = 68 };
/* A running writer locks its trace only briefly, so a reader that waits this long gives up. */
enum { BUSY_TIMEOUT_MS = 10000 };

typedef struct {
    file_kind kind;
    const char *problem;    /* unless it is a trace */
    bool has_abandoned_log; /* it is in write-ahead mode, and no process has it open */
} header;

typedef struct {
    const char *noun, *file_system;
    int id, version;
} file_format;

static const file_format trace_format = {"trace", NULL, CUWHY_APPLICATION_ID, CUWHY_FORMAT_VERSION};
static const file_format summary_format = {"summary", WITHOUT_LOCKS, SUMMARY_APPLICATION_ID,
                                           SUMMARY_FORMAT_VERSION};

/* Every connection in write-ahead mode holds a lock for as long as it lasts. */
static bool is_locked(int descriptor)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    return !fcntl(descriptor, F_GETLK, &lock) && lock.l_type != F_UNLCK;
}

static uint32_t application_id_in(const unsigned char *bytes, size_t length)
{
    uint32_t id = 0;
    for (int i = 0; length >= HEADER_BYTES && i < 4; i++)
        id = id << 8 | bytes[APPLICATION_ID_AT + i];
    return id;
}

bool is_trace_header(const unsigned char *bytes, size_t length)
{
    return application_id_in(bytes, length) == CUWHY_APPLICATION_ID;
}

bool is_write_ahead_header(const unsigned char *bytes, size_t length)
{
    return length >= HEADER_BYTES && bytes[READ_VERSION_AT] == WRITE_AHEAD_VERSION;
}

static header judge_header(int descriptor)
{
    unsigned char bytes[HEADER_BYTES] = {0};
    ssize_t length = read(descriptor, bytes, sizeof bytes);
    if (length <= 0)
        return (header){.kind = FILE_UNREADABLE,
                        .problem =
                            length ? strerror(errno) : "the file is empty, so it holds no trace"};
    if (memcmp(bytes, "SQLite format 3", sizeof "SQLite format 3") != 0)
        return (header){.kind = FILE_OTHER, .problem = "not a cuwhy trace or a profile"};
    if (length < HEADER_BYTES)
        return (header){.kind = FILE_UNREADABLE,
                        .problem = "the trace is corrupt (the file is cut short)"};
    if (application_id_in(bytes, sizeof bytes) == SUMMARY_APPLICATION_ID)
        return (header){.kind = FILE_SUMMARY,
                        .problem = "a summary holds no calls and no timeline; give the trace that "
                                   "it was made from"};
    if (!is_trace_header(bytes, sizeof bytes))
        return (header){.kind = FILE_OTHER,
                        .problem = "not a cuwhy trace (an SQLite database of another program)"};
    return (header){.kind = FILE_TRACE,
                    .has_abandoned_log =
                        is_write_ahead_header(bytes, sizeof bytes) && !is_locked(descriptor)};
}

/* SQLite is not asked, because it leaves files beside some databases that it opens. */
static header read_header(const char *path)
{
    struct stat status;
    if (!stat(path, &status) && !S_ISREG(status.st_mode))
        return (header){.kind = FILE_OTHER, .problem = "not a regular file"};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return (header){.kind = FILE_UNREADABLE, .problem = strerror(errno)};
    header found = judge_header(descriptor);
    close(descriptor);
    return found;
}

file_kind kind_of_file(const char *path)
{
    return read_header(path).kind;
}

static char *problem_in(sqlite3 *database, const char *noun)
{
    int code = sqlite3_errcode(database);
    if (code == SQLITE_TOOBIG)
        return format_string("it has a text longer than the %d MiB that cuwhy reads",
                             TEXT_LIMIT_MIB);
    bool damaged = code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR;
    return format_string(damaged ? "the %s is corrupt (%s)" : "cannot read the %s (%s)", noun,
                         sqlite3_errmsg(database));
}

char *database_problem(sqlite3 *database)
{
    return problem_in(database, trace_format.noun);
}

static char *format_problem(sqlite3 *database, const file_format *format)
{
    sqlite3_stmt *query = NULL;
    char *problem = NULL;
    if (sqlite3_prepare_v2(database, "SELECT * FROM pragma_application_id, pragma_user_version", -1,
                           &query, NULL) ||
        sqlite3_step(query) != SQLITE_ROW)
        problem = problem_in(database, format->noun);
    else if (sqlite3_column_int(query, 0) != format->id)
        problem =
            format_string("not a cuwhy %s (an SQLite database of another program)", format->noun);
    else if (sqlite3_column_int(query, 1) > format->version)
        problem = format_string("the %s has format %d and this cuwhy reads up to %d; use a "
                                "newer cuwhy",
                                format->noun, sqlite3_column_int(query, 1), format->version);
    else if (sqlite3_column_int(query, 1) < 1)
        problem = format_string("the %s is corrupt (it has no format version)", format->noun);
    sqlite3_finalize(query);
    return problem;
}

/* SQLite's count of its memory takes a lock that all connections share. */
static void stop_counting_memory(void)
{
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

void prepare_sqlite(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, stop_counting_memory);
}

static char *connect_to(const char *path, const file_format *format, bool recovers,
                        sqlite3 **database)
{
    prepare_sqlite();
    /* The prefix keeps SQLite from taking "file:x" or ":memory:" for anything but a name. */
    char *plain = format_string("%s%s", path[0] == '/' ? "" : "./", path);
    int flags = SQLITE_OPEN_NOMUTEX | (recovers ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY);
    int failed = sqlite3_open_v2(plain, database, flags,
                                 recovers ? overlay_file_system() : format->file_system);
    free(plain);
    if (failed)
        return problem_in(*database, format->noun);
    sqlite3_busy_timeout(*database, BUSY_TIMEOUT_MS);
    sqlite3_limit(*database, SQLITE_LIMIT_LENGTH, TEXT_LIMIT_MIB << 20);
#ifdef SQLITE_DBCONFIG_ENABLE_VIEW
    /* A view in place of a table could run for ever. */
    sqlite3_db_config(*database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
#endif
    sqlite3_db_config(*database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    const char *begin = recovers ? "PRAGMA locking_mode = EXCLUSIVE; BEGIN" : "BEGIN";
    if (sqlite3_exec(*database, begin, NULL, NULL, NULL))
        return problem_in(*database, format->noun);
    return format_problem(*database, format);
}

/* A killed writer left a journal to roll back, or the file system has no locks. */
static bool needs_overlay(sqlite3 *database)
{
    int code = sqlite3_extended_errcode(database);
    return code == SQLITE_READONLY_ROLLBACK || code == SQLITE_IOERR_LOCK ||
           code == SQLITE_IOERR_RDLOCK;
}

char *open_trace(const char *path, sqlite3 **database)
{
    *database = NULL;
    header found = read_header(path);
    if (found.problem)
        return copy_string(found.problem);
    char *problem = connect_to(path, &trace_format, found.has_abandoned_log, database);
    if (!problem || !needs_overlay(*database))
        return problem;
    free(problem);
    sqlite3_close(*database);
    return connect_to(path, &trace_format, true, database);
}

char *open_summary(const char *path, sqlite3 **database)
{
    return connect_to(path, &summary_format, false, database);
}

char *read_meta_text(const char *path, const char *key)
{
    sqlite3 *database = NULL;
    sqlite3_stmt *query = NULL;
    char *problem = open_trace(path, &database);
    bool found =
        !problem &&
        !sqlite3_prepare_v2(database, "SELECT value FROM meta WHERE key = ?", -1, &query, NULL) &&
        !sqlite3_bind_text(query, 1, key, -1, SQLITE_STATIC) && sqlite3_step(query) == SQLITE_ROW;
    char *value = found ? copy_string((const char *)sqlite3_column_text(query, 0)) : NULL;
    sqlite3_finalize(query);
    sqlite3_close(database);
    free(problem);
    return value;
}
