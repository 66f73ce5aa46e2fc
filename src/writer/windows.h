/* The windows table, which stays empty while the whole run is recorded. */
#ifndef CUWHY_WRITER_WINDOWS_H
#define CUWHY_WRITER_WINDOWS_H

#include "cuwhy/records.h"
#include "writer/database.h"

/* Times are CLOCK_REALTIME. */
typedef struct {
    database *db;
    int64_t origin_ns;
    int64_t id, start_ns, end_ns; /* of the latest window; an open one ends at INT64_MAX */
    int64_t whole_until_ns;       /* no call was skipped before this */
    bool awaited;                 /* none has opened yet */
} window_table;

void windows_open(window_table *windows, database *db, int64_t origin_ns);
void windows_change(window_table *windows, window_change change, int64_t time_ns);

/* Knows only of the first window and the latest. */
bool windows_hold(const window_table *windows, int64_t time_ns);

#endif
