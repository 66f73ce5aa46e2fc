/* Every process that has the library preloaded reads its clocks through here, signal handlers and
 * allocators included. So a wrapper takes no lock and allocates nothing. */
#include "preload/clock_reads.h"

#include "cuwhy/vocabulary.h"
#include "preload/basics.h"
#include "preload/call.h"
#include "preload/next_clocks.h"
#include "preload/objects.h"
#include "preload/producer.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Long enough to return through a framework and start Python's next statement. */
#define LATEST_READ_AFTER_WAIT (100 * MICROSECOND)

static THREAD_LOCAL volatile int64_t wait_ended_ns; /* 0 unless the thread is watched */
static THREAD_LOCAL int32_t tid;

typedef struct {
    const char *prefix;
    const char *only_beside; /* another library */
    _Atomic uintptr_t low, high;
} ignored_reader;

/* These read clocks for themselves, also in calls that are not hooked. */
static ignored_reader ignored_readers[] = {
    {.prefix = "libcuda.so"},
    {.prefix = "libcudart"},
    {.prefix = "libcupti"},
    {.prefix = "libcuwhy"},
    /* PyTorch times its own waits with std::chrono, which no script uses. */
    {.prefix = "libstdc++", .only_beside = "libtorch_python"}};

static int note_ignored_reader(struct dl_phdr_info *object, size_t size, void *reader)
{
    (void)size;
    ignored_reader *ignored = reader;
    if (file_name_starts(object->dlpi_name, ignored->prefix)) {
        address_span span = span_of_object(object);
        ignored->low = span.low;
        ignored->high = span.high;
    }
    return 0;
}

static void find_ignored_readers(void)
{
    char path[PATH_MAX];
    for (size_t i = 0; i < COUNT_OF(ignored_readers); i++) {
        const char *beside = ignored_readers[i].only_beside;
        if (!beside || next_object_named(beside, &(unsigned){0}, path))
            walk_objects(note_ignored_reader, &ignored_readers[i]);
    }
}

static bool is_ignored_reader(const void *caller)
{
    for (size_t i = 0; i < COUNT_OF(ignored_readers); i++)
        if (span_holds((address_span){ignored_readers[i].low, ignored_readers[i].high},
                       (uintptr_t)caller))
            return true;
    return false;
}

void watch_for_clock_read(void)
{
    if (!tid) {
        tid = (int32_t)syscall(SYS_gettid);
        find_ignored_readers();
    }
    wait_ended_ns = now_ns();
}

void stop_watching_for_clock_read(void)
{
    wait_ended_ns = 0;
}

__attribute__((cold, noinline)) static void note_read(const void *caller)
{
    if (thread_is_in_call() || is_ignored_reader(caller))
        return;
    int64_t since = wait_ended_ns;
    wait_ended_ns = 0;
    int saved_errno = errno;
    int64_t now = now_ns();
    if (now - since <= LATEST_READ_AFTER_WAIT && is_recording())
        send_observation(OBSERVED_CLOCK_READ, now, now, (uint64_t)tid, -1);
    errno = saved_errno;
}

/* These tick every few milliseconds. Allocators and loggers use them, and timers do not. */
static bool is_coarse(clockid_t clock_id)
{
    return clock_id == CLOCK_MONOTONIC_COARSE || clock_id == CLOCK_REALTIME_COARSE;
}

EXPORTED int clock_gettime(clockid_t clock_id, struct timespec *time)
{
    if (wait_ended_ns && !is_coarse(clock_id))
        note_read(__builtin_return_address(0));
    return next_clock_gettime(clock_id, time);
}

/* Declared here, since glibc has changed the type of the second parameter. */
EXPORTED int gettimeofday(void *time, void *zone);

int gettimeofday(void *time, void *zone)
{
    if (wait_ended_ns)
        note_read(__builtin_return_address(0));
    return next_gettimeofday(time, zone);
}

EXPORTED clock_t clock(void)
{
    if (wait_ended_ns)
        note_read(__builtin_return_address(0));
    return next_clock();
}

EXPORTED int timespec_get(struct timespec *time, int base)
{
    if (wait_ended_ns)
        note_read(__builtin_return_address(0));
    return next_timespec_get(time, base);
}
