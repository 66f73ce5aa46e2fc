/* A thread of its own draws the line, so that it keeps time however long a step takes. */
#include "base/progress.h"

#include "base/endings.h"
#include "base/terminal.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

/* Often enough for the line to look alive, and too seldom to slow the work. */
enum { TICKS_PER_SECOND = 4 };
enum { NO_SHARE = -1 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    const char *step;
    int percent;
    atomic_bool shown, is_over;
} line;

/* A job in the background would write over its shell's prompt. */
static bool in_background(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

static void draw(unsigned seconds)
{
    char share[16] = "";
    if (line.percent != NO_SHARE)
        snprintf(share, sizeof share, ", %d%%", line.percent);
    line.shown = true;
    dprintf(STDERR_FILENO, "\r\033[Kcuwhy: %s%s (%u s)", line.step, share, seconds);
}

static void erase(void)
{
    static const char sequence[] = "\r\033[K";
    if (line.shown)
        line.shown = write(STDERR_FILENO, sequence, sizeof sequence - 1) < 0;
}

static void erase_for_good(void)
{
    line.is_over = true;
    erase();
}

static void *keep_drawing(void *unused)
{
    for (unsigned ticks = 1;; ticks++) {
        nanosleep(&(struct timespec){.tv_nsec = 1000000000 / TICKS_PER_SECOND}, NULL);
        pthread_mutex_lock(&lock);
        if (line.step && !line.is_over && ticks >= TICKS_PER_SECOND && !in_background())
            draw(ticks / TICKS_PER_SECOND);
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

static void start_drawing(void)
{
    if (!terminal_is_capable(STDERR_FILENO))
        return;
    before_fatal_signal(TIDY_PROGRESS, erase_for_good);
    /* Signals stay with the threads that do the work. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t drawer;
    if (!pthread_create(&drawer, NULL, keep_drawing, NULL))
        pthread_detach(drawer);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void show_share(const char *step, int64_t done, int64_t total)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (step)
        pthread_once(&once, start_drawing);
    pthread_mutex_lock(&lock);
    line.step = step;
    line.percent = total > 0 && done >= 0 && done <= total
                       ? (int)(100.0 * (double)done / (double)total)
                       : NO_SHARE;
    if (!step)
        erase();
    pthread_mutex_unlock(&lock);
}

void show_step(const char *step)
{
    show_share(step, 0, 0);
}
