/* NVTX's payload extension. Its functions end ranges that the plain ones began, and the other way
 * round. Only NCCL's payloads are read. The layouts and numbers are those of nvToolsExtPayload.h.
 */
#include "preload/nvtx_payloads.h"

#include "preload/basics.h"
#include "preload/nvtx_ranges.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

/* The high byte of the compatibility id changes with the ABI. */
enum { MODULE_PAYLOAD = 2, KNOWN_ABI = 1 };
enum { SLOT_REGISTER = 0, SLOT_PUSH = 3, SLOT_POP, SLOT_START, SLOT_END };
enum { TYPE_INT = 5, TYPE_UINT64 = 18, TYPE_SIZE = 22 };
enum { FIRST_STATIC_SCHEMA = 1 << 24, MOST_SCHEMAS = 256 };

typedef struct {
    size_t id, slot_count;
    intptr_t *slots;
} module_segment;

typedef struct {
    uint16_t nvtx_version, size, module, compatibility;
    size_t segment_count;
    module_segment *segments;
} module_info;

typedef struct {
    uint64_t flags, type;
    const char *name, *description;
    uint64_t array_detail, offset;
    const void *semantics, *reserved;
} schema_entry;

typedef struct {
    uint64_t given;
    const char *name;
    uint64_t type, flags;
    const schema_entry *entries;
    size_t entry_count, payload_bytes, alignment;
    uint64_t id;
} schema_attributes;

typedef struct {
    uint64_t schema;
    size_t bytes;
    const char *data;
} payload_data;

static const struct {
    const char *name;
    uint64_t type;
} nccl_fields[NCCL_FIELD_COUNT] = {
    [NCCL_HASH] = {"NCCL communicator ID", TYPE_UINT64},
    [NCCL_SIZE] = {"No. of ranks", TYPE_INT},
    [NCCL_RANK] = {"Rank", TYPE_INT},
    [NCCL_DEVICE] = {"CUDA device", TYPE_INT},
    [NCCL_DEVICE_COUNT] = {"No. of devices", TYPE_INT},
    [NCCL_BYTES] = {"Message size [bytes]", TYPE_SIZE},
    [NCCL_PEER] = {"Peer rank", TYPE_INT},
};

/* By schema. Each is a payload's size in the top byte, and below that one byte for each field: the
 * offset of its end, or 0. So a schema is stored and read at once, without a lock. */
static _Atomic uint64_t nccl_layouts[MOST_SCHEMAS];
_Static_assert(NCCL_FIELD_COUNT < sizeof(uint64_t), "a layout has no room for the size");

EXPORTED int InitializeInjectionNvtxExtension(const module_info *info);

bool is_nccl_domain(const char *domain)
{
    return domain && !strcmp(domain, "NCCL");
}

static size_t bytes_of(nccl_field field)
{
    return nccl_fields[field].type == TYPE_INT ? sizeof(int32_t) : sizeof(int64_t);
}

/* An offset of 0 after the first entry leaves the layout to the tool. The versions of NCCL that do
 * that give no hash either. */
static uint64_t end_of_field(const schema_attributes *schema, nccl_field field)
{
    for (size_t i = 0; i < schema->entry_count; i++) {
        const schema_entry *entry = &schema->entries[i];
        if (entry->name && !strcmp(entry->name, nccl_fields[field].name) &&
            entry->type == nccl_fields[field].type && (entry->offset || !i) &&
            entry->offset < schema->payload_bytes &&
            bytes_of(field) <= schema->payload_bytes - entry->offset)
            return entry->offset + bytes_of(field);
    }
    return 0;
}

static uint64_t register_schema(const char *domain, const schema_attributes *schema)
{
    if (!schema || !is_nccl_domain(domain) || !schema->entries ||
        schema->id - FIRST_STATIC_SCHEMA >= MOST_SCHEMAS || schema->payload_bytes > UINT8_MAX)
        return 0;
    uint64_t layout = (uint64_t)schema->payload_bytes << 8 * NCCL_FIELD_COUNT;
    for (nccl_field field = 0; field < NCCL_FIELD_COUNT; field++)
        layout |= end_of_field(schema, field) << 8 * field;
    nccl_layouts[schema->id - FIRST_STATIC_SCHEMA] = layout;
    return schema->id;
}

nccl_payload read_nccl_payload(const void *payloads, size_t count)
{
    const payload_data *first = payloads;
    nccl_payload read = {0};
    if (!count || !first || !first->data || first->schema - FIRST_STATIC_SCHEMA >= MOST_SCHEMAS)
        return read;
    uint64_t layout = nccl_layouts[first->schema - FIRST_STATIC_SCHEMA];
    if (layout >> 8 * NCCL_FIELD_COUNT != first->bytes)
        return read;
    for (nccl_field field = 0; field < NCCL_FIELD_COUNT; field++) {
        uint8_t end = (uint8_t)(layout >> 8 * field);
        int32_t narrow;
        if (!end)
            continue;
        read.has[field] = true;
        if (bytes_of(field) == sizeof narrow) {
            memcpy(&narrow, first->data + end - sizeof narrow, sizeof narrow);
            read.values[field] = narrow;
        } else {
            memcpy(&read.values[field], first->data + end - sizeof(int64_t), sizeof(int64_t));
        }
    }
    return read;
}

/* A domain's handle is its name (see nvtx.c), and the only name that such a range gets. */
static int push_payload(const char *domain, const void *payloads, size_t count)
{
    (void)payloads, (void)count;
    if (is_nccl_domain(domain))
        nccl_call_begins("", &(nccl_payload){0});
    return push_range(domain, domain ? domain : "");
}

static int pop_payload(const char *domain, const void *payloads, size_t count)
{
    if (is_nccl_domain(domain)) {
        nccl_payload payload = read_nccl_payload(payloads, count);
        nccl_call_ends(&payload);
    }
    return pop_range(domain);
}

static uint64_t start_payload(const char *domain, const void *payloads, size_t count)
{
    (void)payloads, (void)count;
    return start_range(domain ? domain : "");
}

static void end_payload(const char *domain, uint64_t id, const void *payloads, size_t count)
{
    (void)domain, (void)payloads, (void)count;
    end_range(id);
}

/* NVTX turns the functions that are left out, of any extension, into ones that do nothing. */
int InitializeInjectionNvtxExtension(const module_info *info)
{
    if (!info || info->size < sizeof *info)
        return 0;
    if (info->module != MODULE_PAYLOAD || info->compatibility >> 8 != KNOWN_ABI ||
        !info->segment_count || info->segments->slot_count <= SLOT_END)
        return 1;
    int saved_errno = errno;
    prepare_ranges();
    intptr_t *slots = info->segments->slots;
    slots[SLOT_REGISTER] = (intptr_t)register_schema;
    slots[SLOT_PUSH] = (intptr_t)push_payload;
    slots[SLOT_POP] = (intptr_t)pop_payload;
    slots[SLOT_START] = (intptr_t)start_payload;
    slots[SLOT_END] = (intptr_t)end_payload;
    errno = saved_errno;
    return 1;
}
