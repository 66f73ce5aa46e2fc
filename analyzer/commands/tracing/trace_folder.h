/* Where CUWHY_OUTPUT will put traces. */
#ifndef CUWHY_COMMANDS_TRACING_TRACE_FOLDER_H
#define CUWHY_COMMANDS_TRACING_TRACE_FOLDER_H

/* A new string: the pattern that stands for exactly this path. */
char *escape_output_name(const char *path);

/* Makes the variable absolute, so that a program that changes its directory leaves its trace
 * where the user asked. */
void anchor_output_name(void);

/* A new string: the traces' folder or, if that differs between processes, its nearest parent that
 * does not. */
char *trace_folder(void);

/* The same, or if a writer has yet to create it, its nearest parent that exists. */
char *existing_trace_folder(void);

/* Creates it and its parents, unless they exist. Returns 0 or an errno. */
int make_folders(const char *folder);

/* Tries to create a file there. Returns 0 or an errno. */
int try_writing_in(const char *folder);

#endif
