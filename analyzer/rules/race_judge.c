#include "rules/race_judge.h"

#include "common/search.h"
#include "rules/frameworks.h"

/* 2D ranges of different pitches are compared row by row, and taken to be apart beyond this. */
enum { MOST_ROWS_COMPARED = 1 << 14 };

static int by_place(const void *left, const void *right)
{
    const kernel_pointer *a = left;
    const kernel_pointer *b = right;
    if (a->allocation != b->allocation)
        return COMPARE(a->allocation, b->allocation);
    return a->address != b->address ? COMPARE(a->address, b->address)
                                    : COMPARE(a->stream, b->stream);
}

/* The position of the first kernel pointer at or after that place. */
static size_t first_pointer(const race_judge *j, uint32_t allocation_index, uint64_t address)
{
    const kernel_pointer probe = {allocation_index, 0, address};
    return FIRST_NOT(at, 0, j->pointers.count, by_place(&j->pointers.items[at], &probe) < 0);
}

static bool is_pointed_into(const race_judge *j, const memory_access *range)
{
    size_t at = first_pointer(j, range->allocation, range->address);
    return at < j->pointers.count && j->pointers.items[at].allocation == range->allocation &&
           j->pointers.items[at].address < range->address + range->bytes;
}

static bool is_given_to_several_streams(const race_judge *j, const memory_access *pointer)
{
    size_t first = first_pointer(j, pointer->allocation, pointer->address);
    size_t end = first_pointer(j, pointer->allocation, pointer->address + 1);
    return first < end && j->pointers.items[first].stream != j->pointers.items[end - 1].stream;
}

static void note_stream(race_judge *j, uint32_t *first_stream, uint32_t allocation_index,
                        uint32_t stream_index)
{
    j->shared[allocation_index] |=
        first_stream[allocation_index] && first_stream[allocation_index] != stream_index;
    first_stream[allocation_index] = stream_index;
}

static void survey(race_judge *j)
{
    const trace *t = j->m->t;
    uint32_t *first_stream = NEW_ARRAY(uint32_t, t->allocations.count);
    map seen = {0};
    EACH (c, t->calls) {
        uint64_t key = (uint64_t)c->access_set << 32 | c->stream;
        if (!c->access_set || c->result || map_get(&seen, key))
            continue;
        map_put(&seen, key, 1);
        EACH_ACCESS (access, t, c) {
            note_stream(j, first_stream, access->allocation, c->stream);
            j->shared[access->allocation] |= (c->flags & CALL_CAPTURED) != 0;
            if (access->mode == ACCESS_ARGUMENT)
                PUSH(j->pointers, (kernel_pointer){access->allocation, c->stream, access->address});
        }
    }
    EACH_ROW (index, t->allocations) {
        const allocation *item = &t->allocations.items[index];
        const uint32_t ends[] = {item->created_by, item->freed_by};
        for (size_t i = 0; i < COUNT_OF(ends); i++)
            if (is_lifetime_call(&t->calls.items[ends[i]]))
                note_stream(j, first_stream, index, t->calls.items[ends[i]].stream);
    }
    SORT(j->pointers, by_place);
    EACH (access, t->accesses)
        if (access->mode != ACCESS_ARGUMENT && !is_pointed_into(j, access))
            j->used_by_offset[access->allocation] = true;
    j->shared[0] = false;
    map_free(&seen);
    free(first_stream);
}

void race_judge_begin(race_judge *j, const model *m)
{
    const trace *t = m->t;
    *j = (race_judge){.m = m,
                      .shared = NEW_ARRAY(bool, t->allocations.count),
                      .used_by_offset = NEW_ARRAY(bool, t->allocations.count),
                      .parameters = read_signatures(t),
                      .frameworks = NEW_ARRAY(uint8_t, t->stacks.count)};
    survey(j);
}

void race_judge_end(race_judge *j)
{
    void *arrays[] = {j->pointers.items, j->shared, j->used_by_offset, j->parameters,
                      j->frameworks};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}

static framework made_in(const race_judge *j, uint32_t index)
{
    uint8_t *known = &j->frameworks[j->m->t->calls.items[index].stack];
    if (!*known)
        *known = (uint8_t)(framework_of_call(j->m->t, index) + 1);
    return (framework)(*known - 1);
}

static bool has_bit(uint64_t bits, uint32_t position)
{
    return position < 64 && bits >> position & 1;
}

/* As `last` in (first, last). Between two allocations that looks like any two buffers, so it is
 * believed only of a library, or where the second has been freed. */
static bool may_be_an_end(const trace *t, uint32_t index, const memory_access *access,
                          bool of_library)
{
    const memory_access *before = access - 1;
    const allocation *own = &t->allocations.items[access->allocation];
    const allocation *other = &t->allocations.items[before->allocation];
    if (before->address >= access->address || access->parameter - before->parameter > 1)
        return false;
    return before->allocation == access->allocation ||
           (other->address + other->bytes == access->address &&
            (of_library || (own->freed_by && own->freed_by < index)));
}

memory_use use_of(const race_judge *j, uint32_t index, const call *named,
                  const memory_access *access)
{
    const trace *t = j->m->t;
    memory_use use = {.access = *access,
                      .call = index,
                      .may_write = access->mode == ACCESS_WRITE,
                      .in_graph = named != &t->calls.items[index]};
    if (!is_pointer(&use))
        return use;
    bool of_framework = made_in(j, index);
    bool of_library = of_framework || j->m->sites.library_frame[named->stack];
    bool is_first = access == t->accesses.items + t->access_sets.items[named->access_set].first;
    use.may_write = !has_bit(j->parameters[named->function].to_const, access->parameter);
    /* Libraries pass large structs whose unused parts hold whatever was on the stack. */
    use.doubtful = of_library && access->inside_struct &&
                   !has_bit(j->parameters[named->function].only_pointers, access->parameter);
    use.doubtful |= !of_framework && !is_first && may_be_an_end(t, index, access, of_library);
    return use;
}

static bool meets_interval(const memory_access *range, uint64_t low, uint64_t high)
{
    if (high <= range->address || low >= range->address + range->bytes)
        return false;
    if (!range->pitch || low <= range->address)
        return true;
    uint64_t column = (low - range->address) % range->pitch;
    return column < range->row_bytes || column + (high - low) > range->pitch;
}

static bool ranges_meet(const memory_access *a, const memory_access *b)
{
    if (!a->pitch)
        return a->bytes && meets_interval(b, a->address, a->address + a->bytes);
    uint64_t first = b->address > a->address ? (b->address - a->address) / a->pitch : 0;
    for (uint64_t row = first; row < first + MOST_ROWS_COMPARED && row * a->pitch < a->bytes;
         row++) {
        uint64_t low = a->address + row * a->pitch;
        if (meets_interval(b, low, low + a->row_bytes))
            return true;
        if (low >= b->address + b->bytes || (a->pitch == b->pitch && row > first + 1))
            break;
    }
    return false;
}

/* Kernels may all get one pointer and each its own offset. PyTorch's get their tensors' own. */
static bool is_shared_out(const race_judge *j, const memory_use *kernel, const memory_use *exact)
{
    uint32_t in = exact->access.allocation;
    return made_in(j, kernel->call) != FRAMEWORK_TORCH &&
           (exact->access.pitch || exact->access.bytes < j->m->t->allocations.items[in].bytes) &&
           (j->used_by_offset[in] || is_given_to_several_streams(j, &kernel->access));
}

static race_level judge_kernel(const race_judge *j, const memory_use *kernel,
                               const memory_use *exact)
{
    const trace *t = j->m->t;
    const call *c = &t->calls.items[exact->call];
    if (is_lifetime_call(c))
        return kernel->doubtful ? RACE_QUIET : RACE_CERTAIN;
    bool of_framework = made_in(j, kernel->call);
    bool uploads = exact->may_write && !exact->in_graph && work_of_call(t, c) == OP_UPLOAD;
    if (!meets_interval(&exact->access, kernel->access.address, kernel->access.address + 1))
        /* A framework's allocation holds many tensors. */
        return uploads && !of_framework && !is_pointed_into(j, &exact->access) ? RACE_IF_UNUSED
                                                                               : RACE_NONE;
    if (kernel->doubtful && of_framework)
        return RACE_QUIET;
    if (kernel->doubtful || is_shared_out(j, kernel, exact))
        return uploads ? RACE_IF_UNUSED : RACE_NONE;
    if (exact->may_write)
        return RACE_CERTAIN;
    /* A framework's signatures do not say which tensors are only read. */
    return of_framework ? RACE_QUIET : RACE_POSSIBLE;
}

race_level judge_race(const race_judge *j, const memory_use *a, const memory_use *b)
{
    race_level level;
    if (!a->may_write && !b->may_write)
        level = RACE_NONE;
    else if (is_pointer(a) && is_pointer(b))
        level = a->access.address == b->access.address && !a->doubtful && !b->doubtful ? RACE_QUIET
                                                                                       : RACE_NONE;
    else if (is_pointer(a) || is_pointer(b))
        level = is_pointer(a) ? judge_kernel(j, a, b) : judge_kernel(j, b, a);
    else
        level = ranges_meet(&a->access, &b->access) ? RACE_CERTAIN : RACE_NONE;
    const call *calls = j->m->t->calls.items;
    if ((calls[a->call].flags | calls[b->call].flags) & CALL_COVERING_RANGES)
        return MIN(level, RACE_QUIET);
    return a->in_graph || b->in_graph ? MIN(level, RACE_POSSIBLE) : level;
}
