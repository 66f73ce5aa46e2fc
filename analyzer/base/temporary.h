/* Files that must not outlive the command, whether it fails or is interrupted. Their paths last
 * until remove_temporaries. Any thread may make them. */
#ifndef CUWHY_BASE_TEMPORARY_H
#define CUWHY_BASE_TEMPORARY_H

/* These two return NULL and set errno if they fail. */

/* Makes an empty file in the folder of `neighbour`. */
const char *make_temporary(const char *neighbour);
/* Makes a folder that only the user can enter. */
const char *make_temporary_folder(const char *parent);

/* The path for a file that the caller will make in such a folder. */
const char *name_temporary(const char *folder, const char *name);

/* Those that were renamed stay. */
void remove_temporaries(void);

#endif
