#include "trace/bulk.h"

#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_WORKERS = 16, FEWEST_SHARED_ROWS = 2048, HUGE_PAGE_BYTES = 2 << 20 };

typedef struct {
    void (*job)(void *, size_t);
    void *shared;
    size_t count;
    atomic_size_t next;
} job_list;

static atomic_size_t helpers_at_work;

static size_t processors(void)
{
    cpu_set_t usable;
    return sched_getaffinity(0, sizeof usable, &usable) ? 1 : (size_t)CPU_COUNT(&usable);
}

size_t workers_for(size_t rows)
{
    size_t usable = rows < FEWEST_SHARED_ROWS ? 1 : processors();
    return MIN(usable, MOST_WORKERS);
}

static void take_jobs(job_list *list)
{
    for (size_t index; (index = list->next++) < list->count;)
        list->job(list->shared, index);
}

static void *help(void *list)
{
    take_jobs(list);
    helpers_at_work--;
    return NULL;
}

void parallel_for(size_t count, size_t workers, void (*job)(void *shared, size_t index),
                  void *shared)
{
    job_list list = {.job = job, .shared = shared, .count = count};
    pthread_t helpers[MOST_WORKERS];
    size_t started = 0;
    for (; started + 1 < MIN(MIN(workers, count), MOST_WORKERS); started++) {
        if (++helpers_at_work >= processors() ||
            pthread_create(&helpers[started], NULL, help, &list)) {
            helpers_at_work--;
            break;
        }
    }
    take_jobs(&list);
    while (started)
        pthread_join(helpers[--started], NULL);
}

void *allocate_large(size_t count, size_t size)
{
    char *items = allocate_zeroed(count, size);
    if (count * size >= HUGE_PAGE_BYTES) {
        /* The whole mapping is advised, since realloc cannot move one that has been split. */
        size_t before = (uintptr_t)items % (size_t)sysconf(_SC_PAGESIZE);
        madvise(items - before, before + malloc_usable_size(items), MADV_HUGEPAGE);
    }
    return items;
}
