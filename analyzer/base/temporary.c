#include "base/temporary.h"

#include "base/endings.h"
#include "common/memory.h"
#include "common/text.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct temporary {
    char *path;
    struct temporary *next;
} temporary;

static _Atomic(temporary *) newest;
static mode_t usual_mode;

/* A folder is older than the files in it, so it is empty when its turn comes. */
static void remove_all(void)
{
    for (const temporary *each = newest; each; each = each->next)
        if (unlink(each->path))
            rmdir(each->path);
}

static void set_up(void)
{
    before_fatal_signal(TIDY_TEMPORARIES, remove_all);
    signal(SIGXFSZ, SIG_IGN); /* a size limit is then an error like any other */
    atexit(remove_all);
    mode_t mask = umask(0);
    umask(mask);
    usual_mode = DEFFILEMODE & ~mask;
}

static char *name_pattern(const char *folder, size_t length, const char *separator)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    return format_string("%s%.*s%s.cuwhy-XXXXXX", folder[0] == '/' ? "" : "./", (int)length, folder,
                         separator);
}

static const char *remember(char *path)
{
    temporary *added = NEW_ARRAY(temporary, 1);
    *added = (temporary){path, newest};
    while (!atomic_compare_exchange_weak(&newest, &added->next, added))
        continue;
    return path;
}

static const char *give_up(char *path)
{
    int error = errno;
    free(path);
    errno = error;
    return NULL;
}

const char *make_temporary(const char *neighbour)
{
    char *path = name_pattern(neighbour, (size_t)(base_name(neighbour) - neighbour), "");
    int descriptor = mkstemp(path);
    if (descriptor < 0)
        return give_up(path);
    remember(path);
    fchmod(descriptor, usual_mode); /* some file systems have no modes */
    close(descriptor);
    return path;
}

const char *make_temporary_folder(const char *parent)
{
    char *path = name_pattern(parent, strlen(parent), "/");
    return mkdtemp(path) ? remember(path) : give_up(path);
}

const char *name_temporary(const char *folder, const char *name)
{
    return remember(format_string("%s/%s", folder, name));
}

void remove_temporaries(void)
{
    remove_all();
    for (temporary *each; (each = newest);) {
        newest = each->next;
        free(each->path);
        free(each);
    }
}
