/* Finds the function that a call would have reached without the shim. A process may hold several
 * runtimes, even of one version, each of which knows only its own callers' kernels. */
#ifndef CUWHY_PRELOAD_FORWARD_H
#define CUWHY_PRELOAD_FORWARD_H

typedef struct binding binding;

typedef struct {
    const char *symbol, *version;
    binding *_Atomic bindings;
} forwarding;

/* NULL, after a warning, if no loaded library has it. Preserves errno. */
void *real_function(forwarding *target, const void *caller);

#endif
