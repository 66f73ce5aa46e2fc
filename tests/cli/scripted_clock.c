/* Preloaded into `cuwhy try`, so that its verdicts do not depend on how busy the machine is.
 * The monotonic clock shows a millisecond for each byte that try_actor.py has added to a file. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec *now)
{
    if (clock != CLOCK_MONOTONIC)
        return (int)syscall(SYS_clock_gettime, clock, now);
    struct stat file;
    off_t milliseconds = stat("clock", &file) ? 0 : file.st_size;
    *now = (struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000};
    return 0;
}

/* This library is first in the list. The programs that cuwhy starts get only the others. */
__attribute__((constructor)) static void leave_preload_list(void)
{
    const char *list = getenv("LD_PRELOAD"), *others = list ? strchr(list, ':') : NULL;
    if (others)
        setenv("LD_PRELOAD", others + 1, 1);
    else
        unsetenv("LD_PRELOAD");
}
