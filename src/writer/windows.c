#include "writer/windows.h"

#include "writer/clock.h"

static const char *const endings[WINDOW_CHANGE_COUNT] = {
    [WINDOW_ENDS_BY_DURATION] = "duration",
    [WINDOW_ENDS_BY_PROFILER_STOP] = "profiler-stop",
    [WINDOW_ENDS_BY_MAX_SIZE] = "max-size",
    [WINDOW_ENDS_BY_OTHER_PROFILER] = "other-profiler"};

void windows_open(window_table *windows, database *db, int64_t origin_ns)
{
    *windows = (window_table){.db = db,
                              .origin_ns = origin_ns,
                              .id = 1,
                              .start_ns = origin_ns,
                              .end_ns = INT64_MAX,
                              .whole_until_ns = INT64_MAX};
}

static void begin_window(window_table *windows, bool is_first, int64_t time_ns)
{
    if (is_first)
        database_run(windows->db, "DELETE FROM windows", "");
    windows->id = is_first ? 1 : windows->id + 1;
    windows->start_ns = time_ns;
    windows->end_ns = INT64_MAX;
    windows->awaited = false;
}

void windows_change(window_table *windows, window_change change, int64_t time_ns)
{
    if (change == WINDOW_OPENS || change == WINDOW_RESTARTS) {
        begin_window(windows, windows->awaited || change == WINDOW_RESTARTS, time_ns);
    } else if (windows->end_ns == INT64_MAX) {
        /* An awaited window is an empty one, since no row would mean the whole run. */
        windows->awaited = change == WINDOW_AWAITED;
        windows->end_ns = MAX(time_ns, windows->start_ns);
        windows->whole_until_ns = MIN(windows->whole_until_ns, windows->end_ns);
    } else {
        return;
    }
    database_run(windows->db, "REPLACE INTO windows VALUES (?, ?, ?, ?)", "iiit", windows->id,
                 MAX(elapsed_ns(windows->origin_ns, windows->start_ns), 0),
                 windows->end_ns == INT64_MAX ? NO_VALUE
                                              : elapsed_ns(windows->origin_ns, windows->end_ns),
                 endings[change]);
}

bool windows_hold(const window_table *windows, int64_t time_ns)
{
    return time_ns < windows->whole_until_ns ||
           (time_ns >= windows->start_ns && time_ns < windows->end_ns);
}
