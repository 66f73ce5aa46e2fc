/* NVTX ranges. A row is written at the range's end, or without a duration at a commit before. */
#ifndef CUWHY_WRITER_RANGES_H
#define CUWHY_WRITER_RANGES_H

#include "cuwhy/records.h"
#include "writer/database.h"

typedef struct {
    database *db;
    int64_t origin_ns;
    map open;                 /* by the library's id */
    int64_t count, committed; /* rows up to `committed` have been written */
} range_table;

/* `thread` is a row of the threads table, or 0. */
void ranges_begin(range_table *ranges, const range_record *record, uint32_t thread);
void ranges_end(range_table *ranges, const range_end_record *record);
void ranges_write_open(range_table *ranges);
void ranges_free(range_table *ranges);

#endif
