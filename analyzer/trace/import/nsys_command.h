/* Only nsys can read its own reports, so it is asked to export them. */
#ifndef CUWHY_TRACE_IMPORT_NSYS_COMMAND_H
#define CUWHY_TRACE_IMPORT_NSYS_COMMAND_H

/* Writes what nsys prints to `log`. Returns NULL, or a new string that says what is wrong. */
char *run_nsys_export(const char *report, const char *export, const char *log);

#endif
