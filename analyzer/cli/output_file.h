/* Where a command's -o goes. A path of NULL or "-" is standard output. Both functions complain
 * before they return false. */
#ifndef CUWHY_CLI_OUTPUT_FILE_H
#define CUWHY_CLI_OUTPUT_FILE_H

#include <stdbool.h>
#include <stddef.h>

/* Refuses an input, any other trace, and a trace's side files. */
bool output_is_allowed(const char *path, char *const *inputs, size_t input_count);

/* A regular file is replaced whole or not at all. */
bool write_output(const char *path, const char *text);

#endif
