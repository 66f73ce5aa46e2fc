/* Lets SQLite recover the trace of a killed writer without changing any file. */
#ifndef CUWHY_TRACE_OVERLAY_H
#define CUWHY_TRACE_OVERLAY_H

/* The name of an SQLite file system that reads real files, keeps whatever is written to them in
 * memory until they are closed, and takes no locks. It has no shared memory, so a connection must
 * be put into exclusive locking mode before it reads. */
const char *overlay_file_system(void);

#endif
