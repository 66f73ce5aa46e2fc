/* The trace's file name. `cuwhy doctor` compiles this too, so it needs libc alone. */
#ifndef CUWHY_WRITER_OUTPUT_NAME_H
#define CUWHY_WRITER_OUTPUT_NAME_H

/* A new string: the pattern with %p, %h, %n, %q{VAR} and %% expanded, or NULL if memory ran out.
 * A NULL or empty pattern is the default one, and a folder gets the default name inside it.
 *
 * *problem becomes NULL, or a new string that says what was wrong with the pattern and what stands
 * in for it. The name is usable either way. */
char *expand_output_name(const char *pattern, const char *program, int pid, char **problem);

#endif
