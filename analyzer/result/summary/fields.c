#include "result/summary/fields.h"

#include "common/vocabulary.h"
#include "trace/limits.h"

#include <limits.h>

#define MEMBER(member) (((owner *)0)->member)

/* First, the checks. Each struct is initialised with one value for each of its rows, in their
 * order, and each enum gets a switch with its cases. An error from here means that fields.def lacks
 * a row, or has one in the wrong place. The error names the struct's last member, which may not be
 * the forgotten one. */
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wmissing-field-initializers"
#pragma GCC diagnostic error "-Wmissing-braces"
#pragma GCC diagnostic error "-Wswitch"
#define STRUCT(type, rows) \
    __attribute__((unused)) static type every_member_has_a_row_in_##type(const type *whole) \
    { \
        return (type){rows}; \
    }
#define ONE(member, ...) whole->member,
#define MANY(member, ...) whole->member,
#define ARRAY(member, ...) {0},
#define LEFT_OUT(member) whole->member,
#define ENUM(type, cases) \
    __attribute__((unused)) static void every_value_has_a_case_in_##type(type value) \
    { \
        switch (value) { \
            cases break; \
        } \
    }
#define CASE(value, name) case value:
#include "result/summary/fields.def"
#undef STRUCT
#undef ONE
#undef MANY
#undef ARRAY
#undef LEFT_OUT
#undef ENUM
#undef CASE
#pragma GCC diagnostic pop

/* The kinds. A number must also fit its member's type. */
#define BETWEEN(low, high) .least = (low), .most = (high)
#define FLAG BETWEEN(0, 1)
#define NUMBER BETWEEN(INT64_MIN, INT64_MAX) /* an id or a hash, which is never added to */
#define COUNT BETWEEN(0, INT64_C(1) << 40)
#define MOMENT BETWEEN(-TOTAL_TIME_LIMIT, TOTAL_TIME_LIMIT) /* by the trace's clock */
#define WALL_CLOCK BETWEEN(-TOTAL_TIME_LIMIT, INT64_MAX / 2 + TOTAL_TIME_LIMIT)
#define DURATION BETWEEN(0, TOTAL_TIME_LIMIT), .adds_up = true
#define DIFFERENCE MOMENT, .adds_up = true /* a duration that may be negative */
#define TEXT BETWEEN(0, 0)
#define NAMED(array) BETWEEN(0, COUNT_OF(array) - 1), .names = (array) /* an enum, by name */
#define OF(type) .members = fields_of_##type
#define OR_UNKNOWN , .may_be_unknown = true /* follows another kind */
#define INTO(list, more) \
    COUNT, .indexed = #list, .indexed_offset = offsetof(process_result, list), .slack = (more)
#define INDEX_OF(list) INTO(list, 0)          /* from 0 */
#define PLACE_IN(list) INTO(list, 1)          /* from 1; or 0 for none */
#define PLACE_IN_OR_AFTER(list) INTO(list, 2) /* the same, or one past the last */

/* Then the rows themselves. An enum counts as one of the integer types. */
// clang-format off
#define TYPE_OF(item) _Generic((item), \
    bool: HELD_AS_INTEGER, uint8_t: HELD_AS_INTEGER, uint16_t: HELD_AS_INTEGER, \
    int32_t: HELD_AS_INTEGER, uint32_t: HELD_AS_INTEGER, \
    int64_t: HELD_AS_INTEGER, uint64_t: HELD_AS_INTEGER, \
    double: HELD_AS_DOUBLE, const char *: HELD_AS_TEXT, default: HELD_AS_STRUCT)
#define IS_SIGNED(item) _Generic((item), int32_t: true, int64_t: true, default: false)
// clang-format on
#define ROW(member, item, ...) \
    {.name = #member, \
     .offset = offsetof(owner, member), \
     .type = TYPE_OF(item), \
     .size = sizeof(item), \
     .is_signed = IS_SIGNED(item), \
     __VA_ARGS__},
#define STRUCT(type, rows) \
    static const field *fields_of_##type(void) \
    { \
        typedef type owner; \
        static const field fields[] = {rows{0}}; \
        return fields; \
    }
#define ONE(member, ...) ROW(member, MEMBER(member), __VA_ARGS__)
#define MANY(member, ...) ROW(member, *MEMBER(member).items, .shape = SHAPE_LIST, __VA_ARGS__)
#define ARRAY(member, labels, ...) \
    ROW(member, *MEMBER(member), .shape = SHAPE_ARRAY, .places = COUNT_OF(MEMBER(member)), \
        .place_names = (labels), __VA_ARGS__)
#define LEFT_OUT(member)
#define ENUM(type, cases) static const char *const stored_##type[] = {cases};
#define CASE(value, name) [value] = (name),
#include "result/summary/fields.def"

const field *summary_process_fields(void)
{
    return fields_of_process_result();
}
