/* A summary may come from anywhere, so every value is checked against its field. The rows of a list
 * stand together and in the order of their owners, so each table is read once from top to bottom.
 */
#include "result/summary/summary.h"

#include "result/summary/choices.h"
#include "result/summary/consistency.h"
#include "result/summary/tables.h"
#include "result/text.h"
#include "trace/file.h"
#include "trace/limits.h"

#include <inttypes.h>

/* A row of a few bytes can stand for a struct of hundreds. */
enum { MEMORY_LIMIT_MIB = 1024 };
/* Of all of a summary's durations together, so that a report can add any of them up. */
#define SUM_LIMIT (INT64_C(1) << 62)

typedef struct {
    sqlite3 *database;
    arena *memory;
    summary_table tables;
    summary_choices choices;
    size_t bytes;
    int64_t sum;
    char *problem; /* the first */
} reader;

/* These return false, to be passed on. The first takes over the problem. */
static bool fail(reader *r, char *problem)
{
    if (r->problem)
        free(problem);
    else
        r->problem = problem;
    return false;
}

__attribute__((format(printf, 2, 3))) static bool corrupt(reader *r, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *detail = format_arguments(format, arguments);
    va_end(arguments);
    fail(r, format_string("the summary is corrupt (%s)", detail));
    free(detail);
    return false;
}

static bool unreadable(reader *r)
{
    return fail(r, format_string("cannot read the summary (%s)", sqlite3_errmsg(r->database)));
}

/* To pass over it could hide a finding, or change what the rest means. */
static bool too_new(reader *r, const char *what, const char *name)
{
    return fail(r, format_string("the summary has a %s `%.100s` that this cuwhy does not know; use "
                                 "the cuwhy that made it, or a newer one",
                                 what, name));
}

static bool reserve(reader *r, size_t bytes)
{
    r->bytes += bytes;
    return r->bytes <= (size_t)MEMORY_LIMIT_MIB << 20 ||
           fail(r, format_string("the summary takes more than the %d MiB of memory that cuwhy "
                                 "allows for one",
                                 MEMORY_LIMIT_MIB));
}

/* Returns whether the value fits. */
static bool put_integer(char *place, const field *f, int64_t value)
{
    switch (f->size) {
    case sizeof(uint8_t):
        return (*(uint8_t *)place = (uint8_t)value) == value;
    case sizeof(uint16_t):
        return (*(uint16_t *)place = (uint16_t)value) == value;
    case sizeof(uint32_t):
        *(uint32_t *)place = (uint32_t)value;
        return f->is_signed ? (int32_t)value == value : (uint32_t)value == value;
    default:
        *(int64_t *)place = value;
        return true;
    }
}

/* These return NULL, or what is wrong with the value. */

static const char *take_unknown(char *place, const field *f)
{
    if (f->may_be_unknown && f->type == HELD_AS_INTEGER)
        put_integer(place, f, NO_NUMBER);
    return f->may_be_unknown ? NULL : "is missing";
}

static const char *take_integer(reader *r, char *place, summary_column *column, int64_t value)
{
    const field *f = column->field;
    if (value < f->least || value > f->most || !put_integer(place, f, value))
        return "is out of range";
    if (f->indexed)
        column->largest = MAX(column->largest, value + 1);
    if (f->adds_up && (r->sum += llabs(value)) > SUM_LIMIT)
        return "makes its times add up to centuries";
    return NULL;
}

static const char *take_name(char *place, const field *f, const char *name)
{
    for (int64_t value = 0; value <= f->most; value++)
        if (f->names[value] && !strcmp(name, f->names[value]) && put_integer(place, f, value))
            return NULL;
    return "is none of the names that this cuwhy knows";
}

static const char *take_text(reader *r, char *place, const field *f, const char *text)
{
    if (f->names)
        return take_name(place, f, text);
    *(const char **)place = result_copy_text(r->memory, text);
    r->bytes += strlen(text);
    return NULL;
}

static const char *take_double(char *place, const field *f, double value)
{
    *(double *)place = value;
    return value >= (double)f->least && value <= (double)f->most ? NULL : "is out of range";
}

static const char *take_value(reader *r, sqlite3_stmt *row, summary_column *column, char *place)
{
    const field *f = column->field;
    if (!column->position)
        return f->may_be_unknown || f->type == HELD_AS_TEXT ? take_unknown(place, f)
               : f->type == HELD_AS_INTEGER                 ? take_integer(r, place, column, 0)
                                                            : NULL;
    sqlite3_value *value = sqlite3_column_value(row, column->position);
    int stored = sqlite3_value_type(value);
    if (stored == SQLITE_INTEGER && f->type == HELD_AS_INTEGER && !f->names)
        return take_integer(r, place, column, sqlite3_value_int64(value));
    if (stored == SQLITE_NULL)
        return take_unknown(place, f);
    if (stored == SQLITE_TEXT && (f->type == HELD_AS_TEXT || f->names))
        return take_text(r, place, f, checked((char *)sqlite3_value_text(value)));
    if ((stored == SQLITE_FLOAT || stored == SQLITE_INTEGER) && f->type == HELD_AS_DOUBLE)
        return take_double(place, f, sqlite3_value_double(value));
    return "has the wrong type";
}

static bool fetch(reader *r, summary_table *table)
{
    int code = sqlite3_step(table->statement);
    table->has_row = code == SQLITE_ROW;
    if (table->has_row)
        table->row = sqlite3_column_int64(table->statement, ROW_AT);
    return table->has_row || code == SQLITE_DONE || unreadable(r);
}

static bool read_list(reader *r, summary_table *table, int64_t owner, char *place);

/* Reads the table's present row into zeroed memory, and moves on. */
static bool read_item(reader *r, summary_table *table, char *item)
{
    EACH (column, table->columns) {
        const char *wrong = take_value(r, table->statement, column, item + column->offset);
        if (wrong)
            return corrupt(r, "`%s` in row %" PRId64 " of `%s` %s", column->name, table->row,
                           table->name, wrong);
    }
    EACH (beneath, table->lists)
        if (!read_list(r, beneath, table->row, item + beneath->offset))
            return false;
    return reserve(r, table->item_size) && fetch(r, table);
}

static bool read_list(reader *r, summary_table *table, int64_t owner, char *place)
{
    char *items = NULL;
    size_t count = 0, capacity = 0, size = table->item_size;
    bool good = true;
    while (good && table->has_row && sqlite3_column_int64(table->statement, OWNER_AT) == owner) {
        if (count == capacity)
            items = vector_grow(items, &capacity, size);
        good = read_item(r, table, memset(items + size * count++, 0, size));
    }
    /* Thousands of ranks stay in memory, so no room is left to spare. */
    any_list list = {count ? arena_keep(r->memory, checked(realloc(items, size * count))) : NULL,
                     count};
    memcpy(place, &list, sizeof list);
    return good;
}

static bool place_column(reader *r, summary_table *table, int position)
{
    const char *name = sqlite3_column_name(table->statement, position);
    name = name ? name : "";
    if (position < FIRST_FIELD_AT)
        return !strcmp(name, position == ROW_AT ? ROW_COLUMN : OWNER_COLUMN) ||
               corrupt(r, "`%s` does not begin with " ROW_COLUMN " and " OWNER_COLUMN, table->name);
    EACH (column, table->columns) {
        if (!strcmp(name, column->name)) {
            column->position = position;
            return true;
        }
    }
    return too_new(r, "column", name);
}

static bool open_table(reader *r, summary_table *table)
{
    char *sql = format_string("SELECT * FROM [%s] ORDER BY rowid", table->name);
    bool good = !sqlite3_prepare_v2(r->database, sql, -1, &table->statement, NULL) || unreadable(r);
    free(sql);
    for (int i = 0; good && i < MAX(FIRST_FIELD_AT, sqlite3_column_count(table->statement)); i++)
        good = place_column(r, table, i);
    return good && fetch(r, table);
}

static summary_table *table_named(summary_table *table, const char *name)
{
    summary_table *found = strcmp(name, table->name) ? NULL : table;
    EACH (beneath, table->lists)
        found = found ? found : table_named(beneath, name);
    return found;
}

static void take_table(reader *r, const char *name, const char *type)
{
    summary_table *table = table_named(&r->tables, name);
    if (strcmp(type, "table") != 0 || !strcmp(name, "meta"))
        return;
    if (!table)
        too_new(r, "table", name);
    else if (!table->statement)
        open_table(r, table);
}

static void take_choice(reader *r, const char *key, const char *value)
{
    char **choice = !strcmp(key, "scope")    ? &r->choices.scope
                    : !strcmp(key, "border") ? &r->choices.border
                    : !strcmp(key, "rows")   ? &r->choices.rows
                                             : NULL;
    if (choice && !*choice)
        *choice = copy_string(value);
}

static bool read_pairs(reader *r, const char *sql, void take(reader *, const char *, const char *))
{
    sqlite3_stmt *query = NULL;
    int code = sqlite3_prepare_v2(r->database, sql, -1, &query, NULL);
    while (query && !r->problem && (code = sqlite3_step(query)) == SQLITE_ROW) {
        const char *first = (const char *)sqlite3_column_text(query, 0);
        const char *second = (const char *)sqlite3_column_text(query, 1);
        if (first && second)
            take(r, first, second);
    }
    if (code != SQLITE_DONE)
        unreadable(r);
    sqlite3_finalize(query);
    return !r->problem;
}

/* What can be judged only when all lists have been read. */
static bool check_table(reader *r, const summary_table *table, const process_result *process)
{
    if (table->has_row)
        return corrupt(r, "row %" PRId64 " of `%s` belongs to nothing", table->row, table->name);
    EACH (column, table->columns) {
        const field *f = column->field;
        any_list list = {0};
        if (f->indexed)
            memcpy(&list, (const char *)process + f->indexed_offset, sizeof list);
        if ((size_t)column->largest > list.count + f->slack)
            return corrupt(r, "`%s` in `%s` is %" PRId64 ", and `%s` has %zu rows", column->name,
                           table->name, column->largest - 1, f->indexed, list.count);
    }
    EACH (beneath, table->lists)
        if (!check_table(r, beneath, process))
            return false;
    return true;
}

static bool read_process(reader *r, process_result *process)
{
    if (!read_pairs(r, "SELECT name, type FROM sqlite_master", take_table) ||
        !read_pairs(r, "SELECT key, value FROM meta", take_choice))
        return false;
    if (!r->choices.scope || !r->choices.border || !r->choices.rows)
        return corrupt(r, "it does not say which options it was made with");
    if (!r->tables.has_row)
        return corrupt(r, "it holds no process");
    if (!read_item(r, &r->tables, (char *)process) || !check_table(r, &r->tables, process))
        return false;
    const char *contradiction = summary_contradiction(process);
    return !contradiction || corrupt(r, "%s", contradiction);
}

char *summary_read(process_result *process, const char *path, size_t index,
                   const analysis_options *options)
{
    *process = (process_result){.source = index};
    reader r = {.memory = &process->memory, .tables = summary_tables_new()};
    r.problem = open_summary(path, &r.database);
    if (!r.problem && read_process(&r, process))
        r.problem = summary_choices_conflict(&r.choices, process, options);
    summary_tables_free(&r.tables);
    summary_choices_free(&r.choices);
    sqlite3_close(r.database);
    if (r.problem) {
        arena_free(&process->memory);
        *process = (process_result){0};
    }
    finding_result *findings = (finding_result *)process->findings.items;
    for (size_t i = 0; i < process->findings.count; i++) {
        findings[i].process = index;
        findings[i].index = i;
    }
    return r.problem;
}
