/* The rows of fields.def, as data. */
#ifndef CUWHY_RESULT_SUMMARY_FIELDS_H
#define CUWHY_RESULT_SUMMARY_FIELDS_H

#include "result/result.h"

typedef enum { SHAPE_ONE, SHAPE_LIST, SHAPE_ARRAY } field_shape;

/* The C type of the member, or of one of its items. */
typedef enum { HELD_AS_INTEGER, HELD_AS_DOUBLE, HELD_AS_TEXT, HELD_AS_STRUCT } field_type;

typedef struct field field;

/* A struct's fields end with one that has no name. */
struct field {
    const char *name;
    size_t offset;
    size_t places; /* of an array */
    const char *const *place_names;
    field_shape shape;

    /* The rest describes one item. */
    field_type type;
    size_t size;
    bool is_signed;
    bool may_be_unknown; /* NULL, NO_TIME or NO_NUMBER */
    bool adds_up;        /* reports add such times together */
    int64_t least, most;
    const char *const *names; /* of an enum's values, up to `most` */
    /* An index is less than the count of that list of the process, plus the slack. */
    const char *indexed;
    size_t indexed_offset, slack;
    const field *(*members)(void);
};

/* What every LIST looks like. */
typedef LIST(void) any_list;

const field *summary_process_fields(void);

#endif
