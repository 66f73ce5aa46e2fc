#include "preload/fork_guard.h"

#include "preload/basics.h"

#include <pthread.h>

/* Either side may hold a lock of the application's that the other needs, so both give up. */
#define LONGEST_WAIT (2 * SECOND)

enum { COUNTERS = 64 };

/* A cache line each, so that busy threads share none. */
static struct {
    _Alignas(128) _Atomic int walkers;
} counters[COUNTERS];
static _Alignas(128) _Atomic int forks;

static THREAD_LOCAL uint8_t depth, counter_plus_one;

void hold_off_fork(void)
{
    static _Atomic unsigned threads;
    if (depth++)
        return;
    if (!counter_plus_one)
        counter_plus_one = 1 + threads++ % COUNTERS;
    _Atomic int *walkers = &counters[counter_plus_one - 1].walkers;
    ++*walkers;
    for (bool patient = true; patient && forks; ++*walkers) {
        --*walkers;
        patient = wait_for_zero(&forks, LONGEST_WAIT);
    }
}

void allow_fork(void)
{
    if (!--depth)
        counters[counter_plus_one - 1].walkers--;
}

/* The depth lets the application's own fork handlers call CUDA. */
static void before_fork(void)
{
    depth++;
    forks++;
    for (int i = 0; i < COUNTERS && wait_for_zero(&counters[i].walkers, LONGEST_WAIT); i++)
        continue;
}

static void in_parent(void)
{
    forks--;
    depth--;
}

static void in_child(void)
{
    for (int i = 0; i < COUNTERS; i++)
        if (counters[i].walkers)
            counters[i].walkers = 0;
    forks = 0;
    depth--;
}

void guard_forks(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}
