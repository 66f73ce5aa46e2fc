/* The file format of baselines and suppressions, which docs/ci-gate.md defines. */
#ifndef CUWHY_GATE_BASELINE_H
#define CUWHY_GATE_BASELINE_H

#include "common/memory.h"

#include <stdbool.h>
#include <stdio.h>

#define BASELINE_MAGIC "cuwhy-baseline"

enum {
    BASELINE_VERSION = 1,
    BASELINE_LONGEST_LINE = 8192,
    BASELINE_LARGEST_FILE = 4 << 20,
    BASELINE_LARGEST_COUNT = 1000000
};

typedef enum {
    FIELD_RULE,
    FIELD_FUNCTION,
    FIELD_FILE,
    FIELD_MODULE,
    FIELD_LIBRARY,
    FIELD_API,
    FIELD_COUNT
} baseline_field;

typedef struct {
    size_t start, end; /* in the file's text */
} text_span;

typedef struct {
    char *globs[FIELD_COUNT]; /* NULL matches anything */
    size_t allowed;           /* how many findings it accepts; 0 for any number */
    const char *path;
    size_t line;
    text_span whole_line, count_digits;

    size_t accepted, excess; /* findings, once matched */
} baseline_entry;

typedef VECTOR(baseline_entry) entry_list;

/* Adds the entries of a text, which need not end with NUL. Returns NULL, or a new string that names
 * the line and what is wrong with it. `path` must outlast the entries. */
char *parse_baseline(entry_list *entries, const char *path, const char *text, size_t length);
void entry_list_free(entry_list *entries);

/* Writes the line that accepts `count` findings with exactly these names, of which any but the rule
 * may be NULL. */
void write_baseline_entry(FILE *out, const char *const names[FIELD_COUNT], size_t count);

bool entry_matches(const baseline_entry *entry, const char *const names[FIELD_COUNT]);

#endif
