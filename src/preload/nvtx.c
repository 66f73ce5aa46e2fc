/* The tool's side of NVTX. Each library that uses NVTX has its own table of functions, and asks
 * the library in NVTX_INJECTION64_PATH to fill it in. The layouts and numbers here are NVTX's
 * stable ABI, declared again because not every toolkit has its headers. */
#include "preload/basics.h"
#include "preload/nvtx_payloads.h"
#include "preload/nvtx_ranges.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum { TABLE_OF_CALLBACKS = 1, MODULE_CORE = 1, MODULE_CORE2 = 5 };
enum { MESSAGE_NARROW = 1, MESSAGE_WIDE, MESSAGE_REGISTERED };
#define PAYLOADS_OF_EXTENSION UINT32_C(0xdfbd0009)
enum { NAME_BYTES = 1024, LONGEST_CHARACTER = 4 };

typedef void (*any_function)(void);

typedef struct {
    size_t size;
    int (*get_functions)(int module, any_function ***slots, unsigned *count);
} callback_table;

typedef struct {
    uint16_t version, size;
    uint32_t category, color_type, color, payload_type, payload_count;
    uint64_t payload;
    int32_t message_type;
    const void *message;
} event_attributes;

typedef struct {
    size_t length;
    char text[NAME_BYTES];
} range_name;

EXPORTED int InitializeInjectionNvtx2(const void *(*get_table)(uint32_t id));

/* The handle of a domain or a registered string is its text, which is kept once and for good. */
static pthread_mutex_t texts_lock = PTHREAD_MUTEX_INITIALIZER;
static void *texts;

static void append(range_name *name, const char *text)
{
    size_t length = text ? strnlen(text, NAME_BYTES - 1 - name->length) : 0;
    while (length && (text[length] & 0xc0) == 0x80) /* not half a character */
        length--;
    if (length)
        memcpy(name->text + name->length, text, length);
    name->length += length;
    name->text[name->length] = '\0';
}

/* As UTF-8, whatever the program's locale. */
static void append_wide(range_name *name, const wchar_t *text)
{
    static const unsigned char leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    for (; text && *text && name->length + LONGEST_CHARACTER < NAME_BYTES; text++) {
        uint32_t code = (uint32_t)*text;
        if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
            code = 0xfffd;
        int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        name->text[name->length++] = (char)(leads[more] | code >> 6 * more);
        while (more--)
            name->text[name->length++] = (char)(0x80 | (code >> 6 * more & 0x3f));
    }
    name->text[name->length] = '\0';
}

static const char *compose(range_name *name, const char *domain, int type, const void *message)
{
    name->length = 0;
    append(name, domain);
    if (domain)
        append(name, ":");
    if (type == MESSAGE_WIDE)
        append_wide(name, message);
    else if (type == MESSAGE_NARROW || type == MESSAGE_REGISTERED)
        append(name, message);
    return name->text;
}

static const char *name_of(range_name *name, const char *domain, const event_attributes *event)
{
    if (!event || event->size < sizeof *event)
        return compose(name, domain, 0, NULL);
    return compose(name, domain, event->message_type, event->message);
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(left, right);
}

static const char *keep_text(int type, const void *message)
{
    range_name name;
    int saved_errno = errno;
    char *copy = strdup(compose(&name, NULL, type, message));
    pthread_mutex_lock(&texts_lock);
    char **node = copy ? tsearch(copy, &texts, compare_texts) : NULL;
    const char *kept = node ? *node : NULL;
    pthread_mutex_unlock(&texts_lock);
    if (kept != copy)
        free(copy);
    errno = saved_errno;
    return kept;
}

static void tell_of_nccl_call(const event_attributes *event)
{
    range_name name;
    bool has_payloads =
        event && event->size >= sizeof *event && event->payload_type == PAYLOADS_OF_EXTENSION;
    nccl_payload payload = has_payloads ? read_nccl_payload((const void *)(uintptr_t)event->payload,
                                                            event->payload_count)
                                        : (nccl_payload){0};
    nccl_call_begins(name_of(&name, NULL, event), &payload);
}

static int push_in_domain(const char *domain, const event_attributes *event)
{
    range_name name;
    int depth = push_range(domain, name_of(&name, domain, event));
    if (is_nccl_domain(domain))
        tell_of_nccl_call(event);
    return depth;
}

static int pop_in_domain(const char *domain)
{
    if (is_nccl_domain(domain))
        nccl_call_ends(&(nccl_payload){0});
    return pop_range(domain);
}

static int push_event(const event_attributes *event)
{
    return push_in_domain(NULL, event);
}

static int pop(void)
{
    return pop_range(NULL);
}

static uint64_t start_in_domain(const char *domain, const event_attributes *event)
{
    range_name name;
    return start_range(name_of(&name, domain, event));
}

static uint64_t start_event(const event_attributes *event)
{
    return start_in_domain(NULL, event);
}

static void end_in_domain(const char *domain, uint64_t id)
{
    (void)domain;
    end_range(id);
}

#define TEXT_FORMS(suffix, type) \
    static int push_##suffix(const void *message) \
    { \
        range_name name; \
        return push_range(NULL, compose(&name, NULL, type, message)); \
    } \
    static uint64_t start_##suffix(const void *message) \
    { \
        range_name name; \
        return start_range(compose(&name, NULL, type, message)); \
    } \
    static const char *create_domain_##suffix(const void *message) \
    { \
        return keep_text(type, message); \
    } \
    static const char *register_##suffix(const char *domain, const void *message) \
    { \
        (void)domain; \
        return keep_text(type, message); \
    }
TEXT_FORMS(narrow, MESSAGE_NARROW)
TEXT_FORMS(wide, MESSAGE_WIDE)

/* NVTX turns the functions that are left out into ones that do nothing. */
static const struct {
    int module;
    unsigned slot;
    any_function function;
} functions[] = {
    {MODULE_CORE, 4, (any_function)start_event},
    {MODULE_CORE, 5, (any_function)start_narrow},
    {MODULE_CORE, 6, (any_function)start_wide},
    {MODULE_CORE, 7, (any_function)end_range},
    {MODULE_CORE, 8, (any_function)push_event},
    {MODULE_CORE, 9, (any_function)push_narrow},
    {MODULE_CORE, 10, (any_function)push_wide},
    {MODULE_CORE, 11, (any_function)pop},
    {MODULE_CORE2, 2, (any_function)start_in_domain},
    {MODULE_CORE2, 3, (any_function)end_in_domain},
    {MODULE_CORE2, 4, (any_function)push_in_domain},
    {MODULE_CORE2, 5, (any_function)pop_in_domain},
    {MODULE_CORE2, 10, (any_function)register_narrow},
    {MODULE_CORE2, 11, (any_function)register_wide},
    {MODULE_CORE2, 12, (any_function)create_domain_narrow},
    {MODULE_CORE2, 13, (any_function)create_domain_wide},
};

static void lock_texts(void)
{
    pthread_mutex_lock(&texts_lock);
}

static void unlock_texts(void)
{
    pthread_mutex_unlock(&texts_lock);
}

int InitializeInjectionNvtx2(const void *(*get_table)(uint32_t id))
{
    static atomic_flag prepared = ATOMIC_FLAG_INIT;
    const callback_table *table = get_table ? get_table(TABLE_OF_CALLBACKS) : NULL;
    if (!table || table->size < sizeof *table)
        return 0;
    int saved_errno = errno;
    if (!atomic_flag_test_and_set(&prepared))
        pthread_atfork(lock_texts, unlock_texts, unlock_texts);
    prepare_ranges();
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        any_function **slots = NULL;
        unsigned count = 0;
        if (table->get_functions(functions[i].module, &slots, &count) && slots &&
            functions[i].slot < count && slots[functions[i].slot])
            *slots[functions[i].slot] = functions[i].function;
    }
    errno = saved_errno;
    return 1;
}
