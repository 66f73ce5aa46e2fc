#include "preload/stack.h"

#include "cuwhy/settings.h"
#include "cuwhy/stack_record.h"
#include "preload/basics.h"
#include "preload/producer.h"
#include "preload/sent.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <string.h>

enum { MAX_DEPTH = 128, MAX_HIDDEN = 16 };

typedef int (*unwinder)(void **addresses, int capacity);

typedef struct {
    uint64_t addresses[MAX_DEPTH];
    uint32_t depth;
} native_stack;

static _Atomic unwinder unwind;
static struct {
    _Atomic uintptr_t low, high;
} own_code, cupti_code;

/* The loader's count of dlcloses, after each of which an address may mean something else. */
static _Atomic uint64_t unloads;

void load_unwinder(void)
{
    if (setting_is_off(SETTING_STACKS))
        return;
    address_span self = span_around((uintptr_t)load_unwinder);
    own_code.low = self.low;
    own_code.high = self.high;
    /* Local, because it also exports _Unwind_* and backtrace. glibc's is ten times slower. */
    void *library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    unwinder found = library ? (unwinder)dlsym(library, "unw_backtrace") : NULL;
    if (!found)
        dlerror();
    unwind = found ? found : backtrace;
}

const char *unwinder_name(void)
{
    return !unwind ? "off" : unwind == backtrace ? "glibc" : "libunwind";
}

void hide_cupti_frames(address_span cupti)
{
    cupti_code.low = cupti.low;
    cupti_code.high = cupti.high;
}

static bool passes_through(const native_stack *stack, address_span span)
{
    for (uint32_t i = 0; i < stack->depth; i++)
        if (span_holds(span, stack->addresses[i]))
            return true;
    return false;
}

static int define_module(struct dl_phdr_info *object, size_t size, void *stack)
{
    (void)size;
    unloads = object->dlpi_subs;
    address_span span = span_of_object(object);
    if (!passes_through(stack, span))
        return 0;
    const char *name = *object->dlpi_name ? object->dlpi_name : "/proc/self/exe";
    uint64_t key = mix(mix(mix_text(KEY_MODULE, name), span.low), object->dlpi_subs);
    if (was_sent(key))
        return 0;

    char *path = realpath(name, NULL);
    module_record record = {.bias = object->dlpi_addr, .low = span.low, .high = span.high};
    if (send_with_text(RECORD_MODULE, &record, offsetof(module_record, path), path ? path : name))
        mark_sent(key);
    free(path);
    return 0;
}

void define_module_at(uint64_t address)
{
    native_stack only = {.addresses = {address}, .depth = 1};
    dl_iterate_phdr(define_module, &only);
}

static uint64_t key_of(uint64_t hash)
{
    return mix(hash, atomic_load_explicit(&unloads, memory_order_relaxed));
}

static uint64_t define_stack(native_stack *stack, uint64_t hash)
{
    dl_iterate_phdr(define_module, stack);
    stack_record record = {.key = key_of(hash), .depth = stack->depth};
    if (!send_record(RECORD_STACK, &record, offsetof(stack_record, addresses), stack->addresses,
                     stack->depth * sizeof stack->addresses[0]))
        return 0;
    mark_sent(record.key);
    return record.key;
}

uint64_t current_stack(void)
{
    unwinder walk = unwind;
    if (!walk)
        return 0;
    void *frames[MAX_DEPTH + MAX_HIDDEN];
    int count = walk(frames, COUNT_OF(frames));

    address_span own = {own_code.low, own_code.high}, cupti = {cupti_code.low, cupti_code.high};
    native_stack stack;
    uint64_t hash = KEY_STACK;
    stack.depth = 0;
    for (int i = 0; i < count && stack.depth < MAX_DEPTH; i++) {
        uintptr_t address = (uintptr_t)frames[i];
        if (!span_holds(own, address) && !span_holds(cupti, address)) {
            stack.addresses[stack.depth++] = address;
            hash = mix(hash, address);
        }
    }
    if (!stack.depth)
        return 0;
    uint64_t key = key_of(hash);
    return was_sent(key) ? key : define_stack(&stack, hash);
}
