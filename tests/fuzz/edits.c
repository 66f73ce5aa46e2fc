/* Changing a database's bytes mostly tests SQLite, so an input is a list of edits to its rows. With
 * CUWHY_FUZZ_SHOW set, they are printed as SQL. */
#include "fuzz.h"

#include "common/memory.h"

#include <glob.h>
#include <sqlite3.h>
#include <string.h>
#include <zlib.h>

/* Larger seeds would slow every run that picks them. */
enum { LARGEST_SEED = 256 << 10, MOST_SEED_ROWS = 1500, LARGEST_TABLE = 4096 };

typedef struct {
    char *name;
    VECTOR(char *) columns;
    const char *key; /* tells the rows apart */
    uint32_t rows;
} seed_table;

typedef struct {
    char *path;
    unsigned char *bytes;
    size_t size;
    VECTOR(seed_table) tables;
    VECTOR(size_t) lots; /* tables, the long ones several times */
} seed;

static VECTOR(seed) seeds;

static sqlite3 *open_copy(const seed *s, const char *path)
{
    sqlite3 *database = NULL;
    write_bytes(path, s->bytes, s->size);
    require(!sqlite3_open(path, &database) &&
                !sqlite3_exec(database, "PRAGMA synchronous = OFF; BEGIN", NULL, NULL, NULL),
            "a seed can be opened");
    return database;
}

static int take_column(void *state, int count, char **values, char **names)
{
    (void)count, (void)names;
    seed *s = state;
    if (!s->tables.count || strcmp(LAST(s->tables).name, values[0]) != 0)
        PUSH(s->tables, (seed_table){.name = copy_string(values[0]), .key = "rowid"});
    seed_table *table = &LAST(s->tables);
    PUSH(table->columns, format_string("[%s]", values[1]));
    if (strcmp(values[2], "0") != 0)
        table->key = table->columns.items[0];
    return 0;
}

static int take_count(void *table, int count, char **values, char **names)
{
    (void)count, (void)names;
    ((seed_table *)table)->rows = (uint32_t)strtoul(values[0], NULL, 10);
    return 0;
}

/* Returns the number of rows. */
static size_t list_tables(seed *s, const char *path)
{
    sqlite3 *database = open_copy(s, path);
    require(!sqlite3_exec(database,
                          "SELECT '[' || t.name || ']', c.name, t.sql LIKE '%WITHOUT ROWID' "
                          "FROM sqlite_master t, "
                          "pragma_table_info(t.name) c WHERE t.type = 'table' ORDER BY 1, c.cid",
                          take_column, s, NULL),
            "a seed's tables can be listed");
    size_t rows = 0;
    EACH (table, s->tables) {
        char *sql = format_string("SELECT count(*) FROM %s", table->name);
        sqlite3_exec(database, sql, take_count, table, NULL);
        free(sql);
        rows += table->rows;
        bool has_times = false;
        EACH (column, table->columns)
            has_times |= !strncmp(*column, "[start", strlen("[start"));
        for (int lots = has_times && table->rows ? 6 : 1; lots--;)
            PUSH(s->lots, (size_t)(table - s->tables.items));
    }
    sqlite3_close(database);
    return rows;
}

static void free_seed(seed *s)
{
    EACH (table, s->tables) {
        EACH (column, table->columns)
            free(*column);
        free(table->columns.items);
        free(table->name);
    }
    free(s->tables.items);
    free(s->lots.items);
    free(s->bytes);
    free(s->path);
}

static void read_seeds(const char *pattern, const char *path)
{
    enum { WRITE_VERSION_AT = 18, READ_VERSION_AT = 19 };
    char *whole = format_string("%s%s", *pattern == '/' ? "" : SOURCE_FOLDER "/", pattern);
    glob_t found;
    require(!glob(whole, 0, NULL, &found), "there are seeds");
    for (size_t i = 0; i < found.gl_pathc; i++) {
        seed s = {.path = copy_string(found.gl_pathv[i]),
                  .bytes = NEW_ARRAY(unsigned char, LARGEST_SEED)};
        gzFile file = checked(gzopen(s.path, "rbe"));
        s.size = (size_t)gzread(file, s.bytes, LARGEST_SEED);
        gzclose(file);
        /* A write-ahead log would slow each run, and outlast it. */
        s.bytes[WRITE_VERSION_AT] = s.bytes[READ_VERSION_AT] = 1;
        if (s.size < LARGEST_SEED && list_tables(&s, path) <= MOST_SEED_ROWS)
            PUSH(seeds, s);
        else
            free_seed(&s);
    }
    globfree(&found);
    free(whole);
}

static const char *const odd_values[] = {"NULL",
                                         "0",
                                         "-1",
                                         "0.5",
                                         "1e300",
                                         "1 << 24",
                                         "(1 << 31) - 1",
                                         "1 << 31",
                                         "(1 << 32) - 1",
                                         "1 << 32",
                                         "1000000",
                                         "1000000000",
                                         "1 << 40",
                                         "1 << 48",
                                         "1 << 53",
                                         "1 << 55",
                                         "-1 << 53",
                                         "-1 << 55",
                                         "1 << 62",
                                         "~(1 << 63)",
                                         "1 << 63",
                                         "''",
                                         "'x'",
                                         "'(<'",
                                         "'%s</script>'",
                                         "CAST(x'ff1b0a' AS TEXT)",
                                         "hex(zeroblob(2000))",
                                         "'cuwhy'",
                                         "'pytorch'",
                                         "'recording'",
                                         "'died'",
                                         "'off'",
                                         "'python'",
                                         "'legacy'",
                                         "'per-thread'",
                                         "'blocking'",
                                         "'non-blocking'",
                                         "'read'",
                                         "'write'",
                                         "'argument'",
                                         "'queue-full'",
                                         "'profiler'",
                                         "'function-load'",
                                         "'module-load'",
                                         "'CUDA_LAUNCH_BLOCKING'",
                                         "'CUDA_DEVICE_MAX_CONNECTIONS'"};

static char *take_value(fuzz_input *in, const seed_table *table, const char *column)
{
    uint32_t form = take_bytes(in, 1) % 8;
    uint32_t n = take_bytes(in, 1);
    switch (form) {
    case 0:
        return format_string("%u", n % 40);
    case 1:
        return format_string("%s + (%d << %u)", column, n & 1 ? -1 : 1, n / 2 % 58);
    case 2:
        return format_string("%s %s (1 << %u)", column, n & 1 ? "*" : "/", n / 2 % 40);
    case 3:
        return format_string("%s | (1 << %u)", column, n % 16);
    case 4:
        return format_string("(SELECT %s FROM %s LIMIT 1 OFFSET %u)", column, table->name,
                             n % MAX(table->rows, 1));
    case 5:
        return format_string("%s %% %u", table->key, n + 2);
    default:
        return copy_string(odd_values[n % COUNT_OF(odd_values)]);
    }
}

/* One row, a run of them, or every nth. */
static char *take_rows(fuzz_input *in, const seed_table *table)
{
    uint32_t form = take_bytes(in, 1);
    uint32_t row = take_bytes(in, 1) % MAX(table->rows, 1);
    uint32_t step = form / 4 % 8 + 1;
    if (form % 4 == 3)
        return format_string("%s %% %u = %u", table->key, step, row % step);
    return format_string("%s IN (SELECT %s FROM %s LIMIT %u OFFSET %u)", table->key, table->key,
                         table->name, form % 4 == 2 ? step + 1 : 1, row);
}

/* A trace's is called id, and a summary's _row. */
static bool is_row_id(const seed_table *table, char *const *column)
{
    return column == table->columns.items &&
           (!strcmp(*column, "[id]") || !strcmp(*column, "[_row]"));
}

/* New rows have the value in one column, and the next ids. Those of an empty table are all 1. */
static char *insertion(const seed_table *table, const char *column, const char *value,
                       const char *rows)
{
    char *sql = NULL;
    size_t length = 0;
    FILE *out = checked(open_memstream(&sql, &length));
    fprintf(out, "INSERT OR IGNORE INTO %s SELECT ", table->name);
    EACH (each, table->columns)
        fprintf(out, "%s%s", each == table->columns.items ? "" : ", ",
                is_row_id(table, each) ? "NULL"
                : !table->rows         ? "1"
                : *each == column      ? value
                                       : *each);
    if (table->rows)
        fprintf(out, " FROM %s WHERE %s AND (SELECT count(*) FROM %s) < %d", table->name, rows,
                table->name, LARGEST_TABLE);
    fclose(out);
    return checked(sql);
}

static char *take_statement(fuzz_input *in, const seed *s, uint32_t action)
{
    const seed_table *table = &s->tables.items[s->lots.items[take_bytes(in, 1) % s->lots.count]];
    const char *column = table->columns.items[take_bytes(in, 1) % table->columns.count];
    char *rows = take_rows(in, table);
    char *value = take_value(in, table, column);
    char *sql = action % 8 == 0   ? format_string("DELETE FROM %s WHERE %s", table->name, rows)
                : action % 8 == 1 ? insertion(table, column, value, rows)
                                  : format_string("UPDATE OR IGNORE %s SET %s = %s WHERE %s",
                                                  table->name, column, value, rows);
    free(rows);
    free(value);
    return sql;
}

void write_edited_seed(const char *path, const char *glob, fuzz_input *in)
{
    enum { DAMAGE = 0xfd };
    if (!seeds.count)
        read_seeds(glob, path);
    require(seeds.count, "some seed is small enough");
    bool show = getenv("CUWHY_FUZZ_SHOW");
    const seed *s = &seeds.items[take_bytes(in, 1) % seeds.count];
    if (show)
        fprintf(stderr, "-- %s\n", s->path);
    sqlite3 *database = open_copy(s, path);
    /* Every edit takes 7 bytes, so that changing one leaves the others as they are. */
    VECTOR(uint32_t) damages = {0};
    while (in->left) {
        uint32_t action = take_bytes(in, 1);
        if (action == DAMAGE) {
            PUSH(damages, take_bytes(in, 4));
            take_bytes(in, 2);
            continue;
        }
        char *sql = take_statement(in, s, action);
        if (!sqlite3_exec(database, sql, NULL, NULL, NULL) && show)
            fprintf(stderr, "%s;\n", sql);
        free(sql);
    }
    sqlite3_exec(database, "COMMIT", NULL, NULL, NULL);
    sqlite3_close(database);
    FILE *file = checked(fopen(path, "r+be"));
    EACH (damage, damages) {
        long at = (long)((*damage >> 8) % s->size);
        fseek(file, at, SEEK_SET);
        fputc((unsigned char)*damage, file);
        if (show)
            fprintf(stderr, "-- byte %ld becomes %u\n", at, *damage & 0xff);
    }
    fclose(file);
    free(damages.items);
}
