/* Which of a folder's files belong to the run. */
#ifndef CUWHY_TRACE_FOLDER_H
#define CUWHY_TRACE_FOLDER_H

#include "base/string_list.h"

#include <stdbool.h>

/* Adds the paths of the profiles, and with `with_traces` those of the traces, and of damaged files
 * that were probably one or the other. Returns false and sets errno if it cannot list the folder.
 */
bool folder_list_run(string_list *paths, const char *folder, bool with_traces);

#endif
