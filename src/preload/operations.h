/* Turns CUPTI's activity records into the ring's. */
#ifndef CUWHY_PRELOAD_OPERATIONS_H
#define CUWHY_PRELOAD_OPERATIONS_H

#include <cupti.h>
#include <stdbool.h>

/* False if the record was lost. */
bool send_activity(const CUpti_Activity *activity);

#endif
