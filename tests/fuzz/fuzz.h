/* What the fuzz targets share. Each defines LLVMFuzzerTestOneInput, which libFuzzer calls, or else
 * replay.c. */
#ifndef CUWHY_TESTS_FUZZ_H
#define CUWHY_TESTS_FUZZ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

typedef struct {
    const uint8_t *next;
    size_t left;
} fuzz_input;

/* The next few bytes as a number; zeroes after the end. */
static inline uint32_t take_bytes(fuzz_input *in, int count)
{
    uint32_t number = 0;
    for (int i = 0; i < count && in->left; i++, in->left--)
        number |= (uint32_t)*in->next++ << 8 * i;
    return number;
}

static inline void require(bool holds, const char *property)
{
    if (!holds) {
        fprintf(stderr, "broken: %s\n", property);
        abort();
    }
}

/* A new string: the name, in a folder that is removed on a normal exit. */
char *scratch_path(const char *name);
void write_bytes(const char *path, const void *bytes, size_t size);

/* Writes one of the databases that fit the glob, changed as the rest of the input says. A relative
 * glob begins at the top of the source tree, and must be the same in every call. */
void write_edited_seed(const char *path, const char *glob, fuzz_input *in);

/* Reports on the trace or exports it, in the form and with the options that `choices` picks.
 * Returns whether the trace was accepted. */
bool analyse_trace(const char *path, uint8_t choices);

/* Imports the file and analyses what comes of it, which the loader must accept. */
void import_and_analyse(const char *path, uint8_t choices);

#endif
