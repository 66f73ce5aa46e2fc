#include "base/endings.h"

#include "common/memory.h"

#include <signal.h>

static void (*_Atomic tasks[TIDY_TASK_COUNT])(void);

static void die_cleanly(int number)
{
    for (int task = 0; task < TIDY_TASK_COUNT; task++) {
        void (*tidy)(void) = tasks[task];
        if (tidy)
            tidy();
    }
    raise(number);
}

void before_fatal_signal(tidy_task task, void (*tidy)(void))
{
    static const int endings[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGPIPE};
    tasks[task] = tidy;
    struct sigaction cleanup = {.sa_handler = die_cleanly, .sa_flags = SA_RESETHAND};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct sigaction before;
        if (!sigaction(endings[i], NULL, &before) && before.sa_handler == SIG_DFL)
            sigaction(endings[i], &cleanup, NULL);
    }
}
