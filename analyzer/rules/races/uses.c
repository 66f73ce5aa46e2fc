#include "rules/races/uses.h"

#include "common/text.h"
#include "model/footprint.h"
#include "trace/calls.h"

#include <string.h>

/* The bits of an origin, above its framework. */
enum { ORIGIN_KNOWN = 0x80, ORIGIN_MATH = 0x40, ORIGIN_FRAMEWORK = 0x3f };

static bool is_math_library(const char *module)
{
    static const char *const names[] = {"libcublas",   "libcudnn",    "libcufft",   "libcurand",
                                        "libcusolver", "libcusparse", "libcutensor"};
    for (size_t i = 0; module && i < COUNT_OF(names); i++)
        if (!strncmp(base_name(module), names[i], strlen(names[i])))
            return true;
    return false;
}

static uint8_t origin_of(const use_reader *r, uint32_t index)
{
    const trace *t = r->m->t;
    uint8_t *origin = &r->origins[t->calls.items[index].stack];
    if (*origin)
        return *origin;
    *origin = (uint8_t)(ORIGIN_KNOWN | framework_of_call(t, index));
    for (uint32_t at = t->calls.items[index].stack; at; at = t->stacks.items[at].caller)
        if (is_math_library(t->frames.items[t->stacks.items[at].frame].module))
            *origin |= ORIGIN_MATH;
    return *origin;
}

framework framework_of_use(const use_reader *r, uint32_t index)
{
    return (framework)(origin_of(r, index) & ORIGIN_FRAMEWORK);
}

bool is_math_call(const use_reader *r, uint32_t index)
{
    return origin_of(r, index) & ORIGIN_MATH;
}

static bool has_bit(uint64_t bits, uint32_t position)
{
    return position < KNOWN_PARAMETERS && bits >> position & 1;
}

static uint64_t parameter_key(const call *c, const memory_access *access)
{
    return hash_mix(hash_mix(c->function, access->parameter), access->word);
}

/* How the run uses one allocation. */
typedef struct {
    bool is_copied_in, is_copied_out, is_touched;
    uint64_t
        only_candidate; /* the one parameter that may have written it, unless there are several */
    bool has_several_candidates;
} history;

static void note_pointer(use_reader *r, history *past, const call *c, const memory_access *access)
{
    const trace *t = r->m->t;
    if (has_bit(r->parameters[c->function].to_const, access->parameter))
        return;
    uint64_t key = parameter_key(c, access);
    const allocation *whole = &t->allocations.items[access->allocation];
    /* Fresh device memory holds nothing to read, unless its filling was not recorded. */
    if (!past->is_touched && whole->memory == MEMORY_DEVICE && whole->created_by &&
        t->windows.count == 1 &&
        !has_gap_between(t, whole->created_by, (uint32_t)(c - t->calls.items)))
        map_put(&r->effects, key, EFFECT_WRITES);
    past->has_several_candidates |= past->only_candidate && past->only_candidate != key;
    past->only_candidate = key;
}

/* A framework's allocation holds many tensors in turn, so its history says nothing. */
static void learn_from_the_run(use_reader *r)
{
    const trace *t = r->m->t;
    history *pasts = NEW_ARRAY(history, t->allocations.count);
    EACH_ROW (index, t->calls) {
        const call *c = &t->calls.items[index];
        if (!c->access_set || c->result)
            continue;
        EACH_ACCESS (access, t, c) {
            history *past = &pasts[access->allocation];
            if (access->mode == ACCESS_ARGUMENT && !framework_of_use(r, index))
                note_pointer(r, past, c, access);
            past->is_copied_in |= access->mode == ACCESS_WRITE;
            past->is_copied_out |= access->mode == ACCESS_READ;
            past->is_touched = true;
        }
    }
    for (int outputs = 0; outputs < 2; outputs++) {
        EACH_ROW (index, t->allocations) {
            const history *past = &pasts[index];
            uint32_t creator = t->allocations.items[index].created_by;
            /* The history of one that was made near a cut may be incomplete. */
            if (!past->only_candidate || past->has_several_candidates || !call_weight(t, creator) ||
                t->allocations.items[index].memory != MEMORY_DEVICE)
                continue;
            if (outputs && past->is_copied_out && !past->is_copied_in)
                map_put(&r->effects, past->only_candidate, EFFECT_WRITES);
            if (!outputs && past->is_copied_in && !past->is_copied_out &&
                !map_get(&r->effects, past->only_candidate))
                map_put(&r->effects, past->only_candidate, EFFECT_READS_AT_LEAST);
        }
    }
    free(pasts);
}

void use_reader_begin(use_reader *r, const model *m)
{
    *r = (use_reader){.m = m,
                      .parameters = read_signatures(m->t),
                      .origins = NEW_ARRAY(uint8_t, m->t->stacks.count)};
    learn_from_the_run(r);
}

void use_reader_end(use_reader *r)
{
    free(r->parameters);
    free(r->origins);
    map_free(&r->effects);
}

static char letter_of(const char *uses, const memory_access *access)
{
    for (uint32_t i = 0; uses && i < access->parameter; i++)
        uses = strchr(uses, ',') ? strchr(uses, ',') + 1 : NULL;
    if (!uses || access->word >= strcspn(uses, ","))
        return USE_UNKNOWN;
    return uses[access->word];
}

static void read_code(memory_use *use, const trace *t, const call *named)
{
    static const char letters[] = {
        [EFFECT_UNKNOWN] = USE_UNKNOWN, [EFFECT_NONE] = USE_NONE,
        [EFFECT_READS] = USE_READS,     [EFFECT_READS_AT_LEAST] = USE_READS_AT_LEAST,
        [EFFECT_WRITES] = USE_WRITES,   [EFFECT_MODIFIES] = USE_MODIFIES,
        [EFFECT_ATOMIC] = USE_ATOMIC,   [EFFECT_TICKET] = USE_TICKET,
        [EFFECT_FLAG] = USE_FLAG};
    const kernel_function *kernel = &t->functions.items[named->function];
    /* Its children may get any of its pointers. */
    char letter = letter_of(kernel->device_runtime ? NULL : kernel->uses, &use->access);
    bool is_shifted = letter >= 'A' && letter <= 'Z';
    const char *found = memchr(letters, is_shifted ? letter - 'A' + 'a' : letter, sizeof letters);
    use->effect = found ? (uint8_t)(found - letters) : EFFECT_UNKNOWN;
    use->place = !use->effect           ? PLACE_UNSEEN
                 : !is_shifted          ? PLACE_AT_START
                 : launch_digest(named) ? PLACE_BY_OFFSET
                                        : PLACE_SCATTERED;
    use->offsets = use->place == PLACE_BY_OFFSET ? launch_digest(named) : 0;
    use->bounds = use->place == PLACE_AT_START && !strpbrk(kernel->uses, "RUWMATF")
                      ? launch_digest(named)
                      : 0;
}

/* PyTorch's foreach operators and fused optimizers get lists of tensors, in a struct whose unused
 * part is stale. Its first word is always in use, and is written if the operator works in place. */
static bool is_first_of_a_changed_list(const use_reader *r, const call *named,
                                       const memory_access *access)
{
    const trace *t = r->m->t;
    const char *kernel = t->functions.items[named->function].name;
    if (access->parameter || access->word || !kernel ||
        !strstr(kernel, "multi_tensor_apply_kernel"))
        return false;
    const frame *operator_frame = &t->frames.items[r->m->sites.stacks[named->stack].operator_frame];
    char *name = operator_of_frame(operator_frame);
    bool is_in_place = name && name[strlen(name) - 1] == '_';
    free(name);
    return is_in_place;
}

/* In code that is otherwise understood, a word is of unknown use only if it reaches an address. */
static bool is_used_by_the_code(const trace *t, const call *named, const memory_access *access)
{
    const char *uses = t->functions.items[named->function].uses;
    return uses && strchr(uses, USE_NONE) && letter_of(uses, access) == USE_UNKNOWN;
}

/* A kernel is there to write something. */
static bool is_its_only_output(const use_reader *r, const call *named, const memory_access *access)
{
    const parameter_kinds *kinds = &r->parameters[named->function];
    uint64_t candidates = kinds->only_pointers & ~kinds->to_const;
    if (!has_bit(candidates, access->parameter) || candidates & (candidates - 1) || kinds->operands)
        return false;
    EACH_ACCESS (other, r->m->t, named)
        if (!has_bit(kinds->only_pointers, other->parameter))
            return false;
    return true;
}

static use_effect infer_effect(const use_reader *r, const call *named, const memory_access *access)
{
    const parameter_kinds *kinds = &r->parameters[named->function];
    if (has_bit(kinds->to_volatile, access->parameter))
        return EFFECT_FLAG;
    if (has_bit(kinds->to_const, access->parameter))
        return EFFECT_READS;
    if (has_bit(kinds->operands, access->parameter))
        return access->word ? EFFECT_READS_AT_LEAST : EFFECT_WRITES;
    if (is_its_only_output(r, named, access))
        return EFFECT_WRITES;
    return (use_effect)map_get(&r->effects, parameter_key(named, access));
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

static bool is_doubtful(const use_reader *r, uint32_t index, const call *named,
                        const memory_access *access)
{
    const trace *t = r->m->t;
    bool of_framework = framework_of_use(r, index);
    bool of_library = of_framework || r->m->sites.library_frame[named->stack];
    bool is_first = access == t->accesses.items + t->access_sets.items[named->access_set].first;
    /* Libraries pass large structs whose unused parts hold whatever was on the stack. */
    return (of_library && access->inside_struct &&
            !has_bit(r->parameters[named->function].only_pointers, access->parameter)) ||
           (!of_framework && !is_first && may_be_an_end(t, index, access, of_library));
}

memory_use read_use(const use_reader *r, uint32_t index, const call *named,
                    const memory_access *access)
{
    const trace *t = r->m->t;
    memory_use use = {.access = *access,
                      .call = index,
                      .function = named->function,
                      .effect = access->mode == ACCESS_WRITE ? EFFECT_WRITES : EFFECT_READS,
                      .place = PLACE_AT_START,
                      .in_graph = named != &t->calls.items[index]};
    if (!is_pointer(&use))
        return use;
    read_code(&use, t, named);
    /* These bypass the cache, which in the code looks like polling. */
    if (use.effect == EFFECT_FLAG && is_math_call(r, index))
        use.effect = EFFECT_READS_AT_LEAST;
    if (use.effect == EFFECT_READS_AT_LEAST &&
        has_bit(r->parameters[named->function].to_const, access->parameter))
        use.effect = EFFECT_READS;
    use.to_struct = has_bit(r->parameters[named->function].to_struct, access->parameter);
    if (use.effect)
        return use;
    use.is_inferred = true;
    if (is_first_of_a_changed_list(r, named, access)) {
        use.effect = EFFECT_MODIFIES;
        return use;
    }
    use.effect = infer_effect(r, named, access);
    use.doubtful = !is_used_by_the_code(t, named, access) && is_doubtful(r, index, named, access);
    return use;
}
