#include "result/summary/tables.h"

#include <assert.h>

static void add_members(summary_table *table, const field *members, const char *prefix,
                        size_t offset);

/* Takes over the name. */
static void add_item(summary_table *table, const field *f, char *name, size_t offset)
{
    assert((f->type == HELD_AS_STRUCT) == (f->members != NULL));
    if (f->members) {
        add_members(table, f->members(), name, offset);
        free(name);
    } else {
        PUSH(table->columns, (summary_column){.name = name, .field = f, .offset = offset});
    }
}

static void add_list(summary_table *owner, const field *f, const char *name, size_t offset)
{
    summary_table list = {
        .name = format_string("%s.%s", owner->name, name), .offset = offset, .item_size = f->size};
    add_item(&list, f, f->members ? NULL : copy_string("value"), 0);
    PUSH(owner->lists, list);
}

static void add_members(summary_table *table, const field *members, const char *prefix,
                        size_t offset)
{
    for (const field *f = members; f->name; f++) {
        char *name = prefix ? format_string("%s.%s", prefix, f->name) : copy_string(f->name);
        if (f->shape == SHAPE_ONE)
            add_item(table, f, copy_string(name), offset + f->offset);
        else if (f->shape == SHAPE_LIST)
            add_list(table, f, name, offset + f->offset);
        for (size_t i = 0; i < f->places; i++)
            add_item(table, f,
                     f->place_names ? format_string("%s.%s", name, f->place_names[i])
                                    : format_string("%s.%zu", name, i),
                     offset + f->offset + i * f->size);
        free(name);
    }
}

summary_table summary_tables_new(void)
{
    summary_table table = {.name = copy_string("process"), .item_size = sizeof(process_result)};
    add_members(&table, summary_process_fields(), NULL, 0);
    return table;
}

void summary_tables_free(summary_table *table)
{
    sqlite3_finalize(table->statement);
    EACH (column, table->columns)
        free(column->name);
    EACH (list, table->lists)
        summary_tables_free(list);
    free(table->columns.items);
    free(table->lists.items);
    free(table->name);
}
