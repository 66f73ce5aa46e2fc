#include "preload/forward.h"

#include "preload/basics.h"
#include "preload/objects.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

struct binding {
    address_span callers;
    void *function;
    binding *_Atomic next;
};

static void *look_in(const char *path, const forwarding *target)
{
    void *object = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (!object)
        return NULL;
    void *function = dlvsym(object, target->symbol, target->version);
    dlclose(object);
    bool is_ours = span_holds(span_around((uintptr_t)look_in), (uintptr_t)function);
    return is_ours ? NULL : function;
}

/* In the loader's order: the global scope, then the caller's own dependencies. Then anywhere,
 * since after a tail call the return address is not the caller's. */
static void *search(const forwarding *target, const void *caller, address_span *callers)
{
    *callers = (address_span){0, UINTPTR_MAX};
    void *function = dlvsym(RTLD_NEXT, target->symbol, target->version);
    if (function)
        return function;

    Dl_info object;
    if (dladdr(caller, &object)) {
        *callers = span_around((uintptr_t)caller);
        function = look_in(object.dli_fname, target);
    } else {
        *callers = (address_span){(uintptr_t)caller, (uintptr_t)caller + 1};
    }
    char path[PATH_MAX];
    for (unsigned position = 0; !function && next_object_named("", &position, path);)
        function = look_in(path, target);
    return function;
}

/* The binding is for good, so the runtime must outlive a dlclose of its user. */
static void keep_loaded(const void *function)
{
    Dl_info object;
    if (dladdr(function, &object))
        dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

/* Appended, so that a runtime that becomes global later does not take earlier callers over. */
static void remember(forwarding *target, address_span callers, void *function)
{
    binding *added = calloc(1, sizeof *added);
    if (!added)
        return;
    added->callers = callers;
    added->function = function;
    binding *_Atomic *end = &target->bindings;
    for (binding *taken = NULL; !atomic_compare_exchange_strong(end, &taken, added); taken = NULL)
        end = &taken->next;
}

void *real_function(forwarding *target, const void *caller)
{
    for (const binding *known = target->bindings; known; known = known->next)
        if (span_holds(known->callers, (uintptr_t)caller))
            return known->function;

    int saved_errno = errno;
    address_span callers;
    void *function = search(target, caller, &callers);
    if (function) {
        keep_loaded(function);
        remember(target, callers, function);
    } else {
        warn("no loaded library has %s@%s", target->symbol, target->version);
    }
    dlerror();
    errno = saved_errno;
    return function;
}
