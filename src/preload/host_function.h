/* Times host functions, of which CUPTI 13.0 has no record, by putting a trampoline in their place.
 * A ticket carries the real function to it. */
#ifndef CUWHY_PRELOAD_HOST_FUNCTION_H
#define CUWHY_PRELOAD_HOST_FUNCTION_H

#include "preload/describe.h"

typedef void (*host_function)(void *data);
typedef void (*stream_callback)(word stream, int status, void *data);

/* After in_stream. */
void runs_function(description *d, host_function *function, void **data);
void runs_callback(description *d, stream_callback *callback, void **data);

/* Passes the call's correlation id on. Only before the function is enqueued. */
void update_ticket(const description *d);

/* For a call that failed, and so enqueued nothing. */
void return_ticket(host_ticket *ticket);

#endif
