/* Asking the driver for a kernel's parameters costs more than the launch, so each thread keeps
 * the answers for itself, which needs no lock. It asks only after a launch has succeeded: by then
 * the handle is known to be good, and the question cannot be what loads the kernel. */
#include "preload/launch.h"

#include "preload/driver.h"
#include "preload/producer.h"
#include "preload/sent.h"
#include "preload/stack.h"

#include <stdlib.h>
#include <string.h>

enum {
    CACHE_SLOTS = 8192,
    CACHE_LIMIT = CACHE_SLOTS / 4 * 3,
    MAX_PARAMETER_BYTES = 1 << 15,
    LOWEST_ADDRESS = 1 << 16,
    ADDRESS_BITS = 56
};

/* An aligned word among a kernel's parameters. */
typedef struct {
    uint16_t parameter, offset;
    uint16_t packed_offset;
} word_place;

typedef struct {
    word handle;
    uint64_t function;
    uint32_t word_count;
    word_place words[];
} kernel_layout;

struct kernel_cache {
    uint32_t generation, count;
    kernel_layout *slots[CACHE_SLOTS];
};

static _Atomic uint32_t generation;

void invalidate_handles(void)
{
    generation++;
}

uint32_t handle_generation(void)
{
    return atomic_load_explicit(&generation, memory_order_acquire);
}

static uint64_t define_function(uint64_t key, word stub, const char *symbol)
{
    if (was_sent(key))
        return key;
    if (stub)
        define_module_at(stub);
    function_record record = {.key = key, .host_address = stub};
    if (!send_with_text(RECORD_FUNCTION, &record, offsetof(function_record, symbol), symbol))
        return 0;
    mark_sent(key);
    return key;
}

uint64_t function_named(const char *symbol)
{
    return symbol && *symbol ? define_function(mix_text(KEY_FUNCTION, symbol), 0, symbol) : 0;
}

static void empty_cache(kernel_cache *cache)
{
    for (size_t i = 0; cache->count && i < CACHE_SLOTS; i++) {
        cache->count -= cache->slots[i] != NULL;
        free(cache->slots[i]);
        cache->slots[i] = NULL;
    }
}

void free_kernel_cache(kernel_cache *cache)
{
    if (cache)
        empty_cache(cache);
    free(cache);
}

/* Where the handle's layout is, or belongs; NULL without memory. */
static kernel_layout **slot_for(description *d, word handle)
{
    if (!d->kernels)
        d->kernels = calloc(1, sizeof *d->kernels);
    kernel_cache *cache = d->kernels;
    if (!cache)
        return NULL;
    uint32_t current = handle_generation();
    if (cache->generation != current || cache->count >= CACHE_LIMIT) {
        empty_cache(cache);
        cache->generation = current;
    }
    size_t index = (mix(0, handle) >> 32) % CACHE_SLOTS;
    while (cache->slots[index] && cache->slots[index]->handle != handle)
        index = (index + 1) % CACHE_SLOTS;
    return &cache->slots[index];
}

static kernel_layout *learn_layout(handle_type type, word handle, uint64_t function)
{
    const size_t most_words = MAX_PARAMETER_BYTES / sizeof(word);
    kernel_layout *layout = malloc(sizeof *layout + most_words * sizeof(word_place));
    if (!layout)
        return NULL;
    *layout = (kernel_layout){.handle = handle, .function = function};

    size_t start, bytes;
    for (uint16_t i = 0;
         i < MAX_PARAMETER_BYTES && query_parameter(type, handle, i, &start, &bytes); i++)
        for (size_t at = -start % sizeof(word);
             at + sizeof(word) <= bytes && layout->word_count < most_words; at += sizeof(word))
            layout->words[layout->word_count++] =
                (word_place){i, (uint16_t)at, (uint16_t)(start + at)};

    kernel_layout *fitted =
        realloc(layout, sizeof *layout + layout->word_count * sizeof(word_place));
    return fitted ? fitted : layout;
}

static void remember(description *d, kernel_layout **slot, kernel_layout *layout)
{
    if (!layout)
        return;
    d->kernels->count += !*slot;
    free(*slot);
    *slot = layout;
}

typedef struct {
    const char *start;
    size_t bytes;
} packed_arguments;

static packed_arguments find_packed(void *const *extra)
{
    packed_arguments packed = {NULL, 0};
    for (; extra; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            packed.start = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[1])
            packed.bytes = *(const size_t *)extra[1];
        else
            break;
    }
    return packed;
}

static void add_pointers(description *d, const kernel_layout *layout, void *const *arguments,
                         packed_arguments packed)
{
    d->arguments.function = layout->function;
    d->arguments.pointer_count = 0;
    pointer_argument *room = room_for_items(d, layout->word_count * sizeof *room);
    for (uint32_t i = 0; room && i < layout->word_count; i++) {
        word_place at = layout->words[i];
        word value = 0;
        if (arguments && arguments[at.parameter])
            memcpy(&value, (const char *)arguments[at.parameter] + at.offset, sizeof value);
        else if (packed.start && at.packed_offset + sizeof value <= packed.bytes)
            memcpy(&value, packed.start + at.packed_offset, sizeof value);
        if (value >= LOWEST_ADDRESS && !(value >> ADDRESS_BITS))
            room[d->arguments.pointer_count++] = (pointer_argument){value, at.parameter, at.offset};
    }
}

void launches(description *d, word handle, void *const *arguments, void *const *extra)
{
    kernel_layout **slot = slot_for(d, handle);
    if (!slot)
        return;
    if (!*slot) {
        d->arguments.function = function_named(d->symbol);
        if (!has_succeeded(d))
            return;
        handle_type type = type_of_handle(handle);
        if (!d->arguments.function)
            d->arguments.function = function_named(name_of_kernel(type, handle));
        remember(d, slot, learn_layout(type, handle, d->arguments.function));
    }
    if (*slot)
        add_pointers(d, *slot, arguments, find_packed(extra));
}

/* The shim does not see a dlclose unload kernels, so here the name vouches for the cached layout,
 * and the arguments are not followed before it has. */
void launches_kernel(description *d, word kernel, void *const *arguments)
{
    kernel_layout **slot = slot_for(d, kernel);
    if (!slot)
        return;
    if (!has_succeeded(d)) {
        d->arguments.function = *slot ? (*slot)->function : 0;
        return;
    }
    uint64_t function = function_named(name_of_kernel(HANDLE_KERNEL, kernel));
    if (!*slot || (*slot)->function != function)
        remember(d, slot, learn_layout(HANDLE_KERNEL, kernel, function));
    if (*slot && (*slot)->function == function)
        add_pointers(d, *slot, arguments, find_packed(NULL));
}

void launches_stub(description *d, word stub)
{
    d->arguments.function = function_named(d->symbol);
    if (!d->arguments.function && stub)
        d->arguments.function = define_function(mix(KEY_STUB, stub), stub, "");
}

void with_driver_config(description *d, const CUlaunchConfig *config)
{
    if (!config)
        return;
    in_stream(d, (word)config->hStream);
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++)
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
            config->attrs[i].value.programmaticStreamSerializationAllowed)
            d->arguments.flags |= CALL_PROGRAMMATIC;
}

void with_runtime_config(description *d, const cudaLaunchConfig_t *config)
{
    if (!config)
        return;
    in_stream(d, (word)config->stream);
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++)
        if (config->attrs[i].id == cudaLaunchAttributeProgrammaticStreamSerialization &&
            config->attrs[i].val.programmaticStreamSerializationAllowed)
            d->arguments.flags |= CALL_PROGRAMMATIC;
}
