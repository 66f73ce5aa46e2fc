/* Finds the kernels of a cubin that use the device runtime. CUPTI traces no kernel that another
 * has launched, so this is the only sign that there may be any. */
#ifndef CUWHY_PRELOAD_CUBIN_H
#define CUWHY_PRELOAD_CUBIN_H

#include <stddef.h>

/* use is DEVICE_RUNTIME_USED or DEVICE_RUNTIME_LAUNCHES. */
typedef void (*kernel_visitor)(const char *symbol, unsigned use);

/* Takes any bytes, at any alignment. */
void find_device_runtime_users(const char *image, size_t bytes, kernel_visitor visit);

#endif
