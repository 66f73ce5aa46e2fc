#include "import/progress.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

static struct {
    const char *step;
    int64_t done, total;
    time_t began, shown;
} state;

void import_progress(const char *step, int64_t done, int64_t total)
{
    state.step = step;
    state.done = done;
    state.total = total;
    progress_tick();
}

void progress_tick(void)
{
    time_t now = time(NULL);
    state.began = state.began ? state.began : now;
    if (!state.step || now <= state.began + 1 || now == state.shown || !isatty(STDERR_FILENO))
        return;
    state.shown = now;
    fprintf(stderr, "\r\033[Kcuwhy: %s", state.step);
    if (state.total > 0)
        fprintf(stderr, ", %.0f%%", 100.0 * (double)state.done / (double)state.total);
    fprintf(stderr, " (%lld s)", (long long)(now - state.began));
}

void progress_erase(void)
{
    if (state.shown)
        fputs("\r\033[K", stderr);
    state.shown = 0;
}
