#include "preload/ranges.h"

#include "cuwhy/ring.h"
#include "preload/covering.h"
#include "preload/driver.h"

#include <string.h>

#define MOST_RANGES ((RING_MAX_RECORD_BYTES - sizeof(arguments_record)) / sizeof(memory_range))

enum { OPERAND_IS_ARRAY = 2, SOURCE_ORDER_ANY = 3 };

static memory_range range_at(place where, access_mode mode, word width, word rows)
{
    memory_range range = {
        .address = where.address, .bytes = width, .mode = mode, .memory = where.memory};
    if (where.memory == MEMORY_UNKNOWN)
        classify_memory(&range);
    if (where.memory == MEMORY_ARRAY || rows <= 1) {
        range.bytes *= rows;
    } else {
        range.rows = rows;
        range.pitch = where.pitch;
    }
    return range;
}

static bool add_ranges(description *d, const memory_range *ranges, uint32_t count)
{
    if (d->arguments.range_count + count > MOST_RANGES) {
        d->arguments.range_count = cover_ranges(d->items, d->arguments.range_count, count);
        d->arguments.flags |= CALL_COVERING_RANGES;
    }
    void *room = room_for_items(d, count * sizeof *ranges);
    if (!room)
        return false;
    memcpy(room, ranges, count * sizeof *ranges);
    d->arguments.range_count += count;
    return true;
}

static bool has_gaps_between_slices(place where, word rows)
{
    return where.memory != MEMORY_ARRAY && where.slice_rows > rows;
}

static word rows_per_slice(place where, word rows)
{
    return where.slice_rows ? where.slice_rows : rows;
}

/* A box on each of one or two sides, the last of which is written. A range has one pitch, so
 * slices that do not follow each other become a range each, unless they are too many. */
static void add_boxes(description *d, const place *sides, uint32_t count, word width, word rows,
                      word depth)
{
    word slices = 1;
    for (uint32_t i = 0; i < count; i++)
        if (depth && has_gaps_between_slices(sides[i], rows))
            slices = depth;
    if (slices > MOST_RANGES / count) {
        slices = 1;
        d->arguments.flags |= CALL_COVERING_RANGES;
    }
    memory_range ranges[2];
    for (uint32_t i = 0; i < count; i++) {
        word spanned = rows * depth;
        if (rows && depth && has_gaps_between_slices(sides[i], rows))
            spanned = sides[i].slice_rows * (depth - 1) + rows;
        ranges[i] = range_at(sides[i], i + 1 < count ? ACCESS_READ : ACCESS_WRITE, width,
                             slices > 1 ? rows : spanned);
    }

    for (word slice = 0; slice < slices && add_ranges(d, ranges, count); slice++)
        for (uint32_t i = 0; i < count; i++)
            ranges[i].address += sides[i].pitch * rows_per_slice(sides[i], rows);
}

static void copies_box(description *d, place source, place destination, word width, word rows,
                       word depth)
{
    add_boxes(d, (place[]){source, destination}, 2, width, rows, depth);
}

static place corner(word base, word pitch, word slice_rows, word x, word y, word z)
{
    return (place){base + (z * slice_rows + y) * pitch + x, pitch, slice_rows, MEMORY_UNKNOWN};
}

void touches(description *d, access_mode mode, word address, word bytes)
{
    memory_range range = range_at(linear(address), mode, bytes, 1);
    add_ranges(d, &range, 1);
}

void touches_each(description *d, const word *addresses, const word *sizes, word count)
{
    for (word i = 0; addresses && sizes && i < count; i++)
        touches(d, ACCESS_READ, addresses[i], sizes[i]);
}

void touches_values(description *d, const CUstreamBatchMemOpParams *operations, unsigned count)
{
    for (unsigned i = 0; operations && i < count; i++) {
        CUstreamBatchMemOpType type = operations[i].operation;
        bool waits =
            type == CU_STREAM_MEM_OP_WAIT_VALUE_32 || type == CU_STREAM_MEM_OP_WAIT_VALUE_64;
        bool wide =
            type == CU_STREAM_MEM_OP_WAIT_VALUE_64 || type == CU_STREAM_MEM_OP_WRITE_VALUE_64;
        if (!waits && !wide && type != CU_STREAM_MEM_OP_WRITE_VALUE_32)
            continue;
        /* A wait and a write have the same layout. */
        touches(d, waits ? ACCESS_READ : ACCESS_WRITE, operations[i].waitValue.address,
                wide ? 8 : 4);
        with_value(d, wide ? operations[i].waitValue.value64 : operations[i].waitValue.value);
    }
}

void fills_rows(description *d, word address, word pitch, word width, word rows)
{
    place target = pitched(address, pitch);
    add_boxes(d, &target, 1, width, rows, 1);
}

void fills_3d(description *d, struct cudaPitchedPtr target, struct cudaExtent extent)
{
    place start = corner((word)target.ptr, target.pitch, target.ysize, 0, 0, 0);
    add_boxes(d, &start, 1, extent.width, extent.height, extent.depth);
}

void copies(description *d, place source, place destination, word bytes)
{
    copies_box(d, source, destination, bytes, 1, 1);
}

void copies_rows(description *d, place source, place destination, word width, word rows)
{
    copies_box(d, source, destination, width, rows, 1);
}

/* The driver's three structures name their members alike; side is src or dst. */
#define DRIVER_PLACE(copy, side, slice_rows, z) \
    ((copy)->side##MemoryType == CU_MEMORYTYPE_ARRAY \
         ? in_array((word)(copy)->side##Array) \
         : corner((copy)->side##MemoryType == CU_MEMORYTYPE_HOST ? (word)(copy)->side##Host \
                                                                 : (copy)->side##Device, \
                  (copy)->side##Pitch, slice_rows, (copy)->side##XInBytes, (copy)->side##Y, z))
#define DRIVER_BOX(copy) \
    DRIVER_PLACE(copy, src, (copy)->srcHeight, (copy)->srcZ), \
        DRIVER_PLACE(copy, dst, (copy)->dstHeight, (copy)->dstZ), (copy)->WidthInBytes, \
        (copy)->Height, (copy)->Depth

void copies_2d(description *d, const CUDA_MEMCPY2D *copy)
{
    if (copy)
        copies_rows(d, DRIVER_PLACE(copy, src, 0, 0), DRIVER_PLACE(copy, dst, 0, 0),
                    copy->WidthInBytes, copy->Height);
}

void copies_3d(description *d, const CUDA_MEMCPY3D *copy)
{
    if (copy)
        copies_box(d, DRIVER_BOX(copy));
}

void copies_3d_peer(description *d, const CUDA_MEMCPY3D_PEER *copy)
{
    if (copy)
        copies_box(d, DRIVER_BOX(copy));
}

static place runtime_place(cudaArray_t array, struct cudaPitchedPtr memory, struct cudaPos at)
{
    if (array)
        return in_array((word)array);
    return corner((word)memory.ptr, memory.pitch, memory.ysize, at.x, at.y, at.z);
}

/* Where an array takes part, the width counts its elements. */
#define RUNTIME_BOX(copy) \
    runtime_place((copy)->srcArray, (copy)->srcPtr, (copy)->srcPos), \
        runtime_place((copy)->dstArray, (copy)->dstPtr, (copy)->dstPos), \
        array_element_bytes((word)((copy)->srcArray ? (copy)->srcArray : (copy)->dstArray)) * \
            (copy)->extent.width, \
        (copy)->extent.height, (copy)->extent.depth

void copies_runtime_3d(description *d, const struct cudaMemcpy3DParms *copy)
{
    if (copy)
        copies_box(d, RUNTIME_BOX(copy));
}

void copies_runtime_3d_peer(description *d, const struct cudaMemcpy3DPeerParms *copy)
{
    if (copy)
        copies_box(d, RUNTIME_BOX(copy));
}

void copies_batch(description *d, const word *sources, const word *destinations, const word *sizes,
                  word count, const batch_attributes *attributes, word attribute_count)
{
    for (word i = 0; sources && destinations && sizes && i < count; i++)
        copies(d, linear(sources[i]), linear(destinations[i]), sizes[i]);
    for (word i = 0; attributes && i < attribute_count; i++)
        if (attributes[i].source_order == SOURCE_ORDER_ANY)
            d->arguments.flags |= CALL_ANY_SOURCE_ORDER;
}

static place batch_place(const batch_copy_3d *copy, const batch_operand *side, word element_bytes)
{
    if (side->type == OPERAND_IS_ARRAY)
        return in_array(side->address);
    word row_length = side->row_length ? side->row_length : copy->width;
    return corner(side->address, row_length * element_bytes, side->layer_height, 0, 0, 0);
}

void copies_batch_3d(description *d, const batch_copy_3d *batch, word count)
{
    for (word i = 0; batch && i < count; i++) {
        const batch_copy_3d *copy = &batch[i];
        const batch_operand *array =
            copy->source.type == OPERAND_IS_ARRAY ? &copy->source : &copy->destination;
        word element = array->type == OPERAND_IS_ARRAY ? array_element_bytes(array->address) : 1;
        copies_box(d, batch_place(copy, &copy->source, element),
                   batch_place(copy, &copy->destination, element), copy->width * element,
                   copy->height, copy->depth);
        if (copy->source_order == SOURCE_ORDER_ANY)
            d->arguments.flags |= CALL_ANY_SOURCE_ORDER;
    }
}
