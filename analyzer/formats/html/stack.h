/* A call stack as the page shows it. */
#ifndef CUWHY_FORMATS_HTML_STACK_H
#define CUWHY_FORMATS_HTML_STACK_H

#include "formats/json_values.h"
#include "result/live_process.h"

/* An array with the innermost frame first. A frame is [function, place, owner], where the owner is
 * "blamed", "user" or "library". A number stands for so many frames that are left out. */
json_t *json_of_stack(const live_process *live, uint32_t stack);

#endif
