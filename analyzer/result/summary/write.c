#include "result/summary/summary.h"

#include "base/text_buffer.h"
#include "result/summary/choices.h"
#include "result/summary/tables.h"
#include "trace/file.h"

#include <inttypes.h>

/* Most tables have a few rows, and each takes a page. */
#define PAGE_BYTES "1024"

static int64_t integer_at(const char *place, const field *f)
{
    switch (f->size) {
    case sizeof(uint8_t):
        return *(const uint8_t *)place;
    case sizeof(uint16_t):
        return *(const uint16_t *)place;
    case sizeof(uint32_t):
        return f->is_signed ? (int64_t)(*(const int32_t *)place) : *(const uint32_t *)place;
    default:
        return *(const int64_t *)place;
    }
}

static int bind_field(sqlite3_stmt *insert, int position, const char *place, const field *f)
{
    if (f->type == HELD_AS_TEXT)
        return sqlite3_bind_text(insert, position, *(const char *const *)place, -1, SQLITE_STATIC);
    if (f->type == HELD_AS_DOUBLE)
        return sqlite3_bind_double(insert, position, *(const double *)place);
    int64_t value = integer_at(place, f);
    if (f->names && value >= 0 && value <= f->most)
        return sqlite3_bind_text(insert, position, f->names[value], -1, SQLITE_STATIC);
    return f->may_be_unknown && value == NO_NUMBER ? sqlite3_bind_null(insert, position)
                                                   : sqlite3_bind_int64(insert, position, value);
}

static bool write_item(summary_table *table, const char *item, int64_t owner)
{
    sqlite3_stmt *insert = table->statement;
    sqlite3_bind_int64(insert, ROW_AT + 1, ++table->row);
    sqlite3_bind_int64(insert, OWNER_AT + 1, owner);
    int position = FIRST_FIELD_AT;
    EACH (column, table->columns)
        if (bind_field(insert, ++position, item + column->offset, column->field))
            return false;
    if (sqlite3_step(insert) != SQLITE_DONE || sqlite3_reset(insert))
        return false;
    EACH (beneath, table->lists) {
        any_list list;
        memcpy(&list, item + beneath->offset, sizeof list);
        for (size_t i = 0; i < list.count; i++)
            if (!write_item(beneath, (const char *)list.items + i * beneath->item_size, table->row))
                return false;
    }
    return true;
}

static bool create_tables(sqlite3 *database, summary_table *table)
{
    text_buffer create, insert;
    FILE *columns = text_buffer_open(&create), *values = text_buffer_open(&insert);
    fprintf(columns, "CREATE TABLE [%s] (" ROW_COLUMN " INTEGER PRIMARY KEY, " OWNER_COLUMN,
            table->name);
    fprintf(values, "INSERT INTO [%s] VALUES (?, ?", table->name);
    EACH (column, table->columns) {
        fprintf(columns, ", [%s]", column->name);
        fputs(", ?", values);
    }
    fputc(')', columns);
    fputc(')', values);
    char *creation = text_buffer_close(&create), *insertion = text_buffer_close(&insert);
    bool created = !sqlite3_exec(database, creation, NULL, NULL, NULL) &&
                   !sqlite3_prepare_v2(database, insertion, -1, &table->statement, NULL);
    free(creation);
    free(insertion);
    EACH (beneath, table->lists)
        created = created && create_tables(database, beneath);
    return created;
}

/* The file is a draft that nobody else knows of, so it needs no journal and no locks. */
static bool begin(sqlite3 *database, const analysis_options *options, uint64_t identity)
{
    summary_choices choices = summary_choices_of(options);
    char *sql = checked(sqlite3_mprintf(
        "PRAGMA page_size = " PAGE_BYTES "; PRAGMA journal_mode = OFF; BEGIN; "
        "PRAGMA application_id = %d; PRAGMA user_version = %d; "
        "CREATE TABLE meta (key TEXT, value); "
        "INSERT INTO meta VALUES ('version', %Q), ('identity', %lld), ('scope', %Q), "
        "('border', %Q), ('rows', %Q)",
        SUMMARY_APPLICATION_ID, SUMMARY_FORMAT_VERSION, PACKAGE_VERSION, (long long)identity,
        choices.scope, choices.border, choices.rows));
    bool begun = !sqlite3_exec(database, sql, NULL, NULL, NULL);
    sqlite3_free(sql);
    summary_choices_free(&choices);
    return begun;
}

static char *read_again(const char *path, const analysis_options *options)
{
    process_result copy;
    char *problem = summary_read(&copy, path, 0, options);
    arena_free(&copy.memory);
    return problem;
}

char *summary_write(const char *path, const process_result *process,
                    const analysis_options *options, uint64_t identity)
{
    summary_table tables = summary_tables_new();
    sqlite3 *database = NULL;
    bool written = !sqlite3_open_v2(path, &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                                    WITHOUT_LOCKS) &&
                   begin(database, options, identity) && create_tables(database, &tables) &&
                   write_item(&tables, (const char *)process, 0) &&
                   !sqlite3_exec(database, "COMMIT", NULL, NULL, NULL);
    char *problem = written ? NULL : copy_string(sqlite3_errmsg(database));
    summary_tables_free(&tables);
    sqlite3_close(database);
    return problem ? problem : read_again(path, options);
}
