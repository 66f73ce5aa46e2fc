#include "leak_check.h"

#include <pthread.h>
#include <stdbool.h>

static bool is_forked_child;

/* The sanitizer asks this before it takes any lock. */
__attribute__((visibility("default"))) int __lsan_is_turned_off(void);

int __lsan_is_turned_off(void)
{
    return is_forked_child;
}

static void note_fork(void)
{
    is_forked_child = true;
}

void skip_leak_check_in_forked_children(void)
{
    pthread_atfork(NULL, NULL, note_fork);
}
