#include "preload/python/walk.h"

#include "preload/basics.h"
#include "preload/python/peek.h"

/* One walk is compiled twice, and the trusting copy keeps nothing of the careful one. */
#define SPECIALISED static inline __attribute__((always_inline))

enum { SAMPLE_BYTES = 48, POINTER_TAG_BITS = 3, MAX_STEPS = 4 * MAX_PYTHON_DEPTH, MEMO_BITS = 4 };

/* Identities that this walk has worked out. Frameworks pass through the same functions often. */
typedef struct {
    uintptr_t code;
    uint64_t identity;
} memo;

typedef struct {
    const interpreter *python;
    const python_layout *layout;
    bool careful;
    walk_trail *trail;
    memo *memos;
} walker;

/* The memory itself, or a copy of it; NULL if there is none. */
SPECIALISED const char *view(walker how, uintptr_t address, size_t bytes, char *copy)
{
    if (!how.careful)
        return (const char *)address;
    return peek(copy, address, bytes) ? copy : NULL;
}

SPECIALISED uint64_t follow(walker how, uintptr_t address, const char *object, size_t offset)
{
    uint64_t value = word_at(object, offset);
    if (how.trail && how.trail->count < MAX_TRAIL) {
        how.trail->words[how.trail->count].address = address + offset;
        how.trail->words[how.trail->count++].value = value;
    }
    return value;
}

SPECIALISED uint64_t digest(walker how, uintptr_t address, size_t bytes)
{
    char copy[SAMPLE_BYTES];
    const char *data = view(how, address, bytes, copy);
    if (!data)
        return 0;
    uint64_t sum = word_at(data, bytes - sizeof sum);
#pragma GCC unroll 5
    for (size_t i = 0; i + sizeof sum < bytes; i += sizeof sum)
        sum = (sum << 11 | sum >> 53) + word_at(data, i);
    return sum;
}

/* Of long contents, only the two ends. Short ones are read as the top of a word that begins in
 * their object's head. */
SPECIALISED uint64_t sample(walker how, uintptr_t address, uint64_t bytes)
{
    const size_t least = sizeof(uint64_t);
    if (bytes < least)
        return bytes ? digest(how, address + bytes - least, least) >> 8 * (least - bytes) : 0;
    if (bytes <= SAMPLE_BYTES)
        return bytes + digest(how, address, bytes);
    return mix(bytes, digest(how, address, SAMPLE_BYTES)) +
           digest(how, address + bytes - SAMPLE_BYTES, SAMPLE_BYTES);
}

SPECIALISED uint64_t string_digest(walker how, uintptr_t address)
{
    char copy[STRING_HEAD_BYTES];
    const char *head = view(how, address, sizeof copy, copy);
    if (!head)
        return 0;
    if (word_at(head, STRING_HASH) != UINT64_MAX)
        return word_at(head, STRING_HASH);
    string_body body = body_of_string(how.layout, address, head);
    return body.data ? sample(how, body.data, body.length * body.width) : address;
}

SPECIALISED uint64_t code_digest(walker how, uintptr_t address, const char *code)
{
    const python_layout *at = how.layout;
    uint64_t hash = mix(0, (uint32_t)follow(how, address, code, at->code_first_line));
    hash = mix(hash, string_digest(how, word_at(code, at->code_file)));
    hash = mix(hash, string_digest(how, word_at(code, at->code_name)));

    char copy[BYTES_DATA];
    uintptr_t table = word_at(code, at->code_line_table);
    const char *head = view(how, table, sizeof copy, copy);
    return head ? mix(hash, sample(how, table + BYTES_DATA, word_at(head, OBJECT_SIZE))) : hash;
}

/* A freed code object's address is soon reused, and so are those of its names and line table.
 * From 3.12 each has a serial number; before that, only their contents tell them apart. */
SPECIALISED uint64_t code_identity(walker how, uintptr_t address, const char *code)
{
    if (how.layout->code_version)
        return (uint32_t)follow(how, address, code, how.layout->code_version);
    memo *known = &how.memos[mix(0, address) >> (64 - MEMO_BITS)];
    if (known->code != address)
        *known = (memo){address, code_digest(how, address, code)};
    return known->identity;
}

SPECIALISED bool add_frame(walker how, uintptr_t address, const char *frame, python_stack *stack)
{
    const python_layout *at = how.layout;
    char copy[CODE_HEAD_BYTES];
    uintptr_t object = follow(how, address, frame, at->frame_code) & ~(uintptr_t)POINTER_TAG_BITS;
    const char *code = view(how, object, sizeof copy, copy);
    if (!code || word_at(code, OBJECT_TYPE) != how.python->code_type)
        return false;

    uint64_t position = follow(how, address, frame, at->frame_position);
    int64_t instruction =
        at->minor == 10 ? (int32_t)position : (int64_t)(position - object - at->code_size) / 2;
    /* A frame that has not begun, or that runs one of the interpreter's own trampolines. */
    if (instruction < 0 || (at->minor > 10 && instruction >= (int64_t)word_at(code, OBJECT_SIZE)))
        return true;
    uint64_t key = mix(mix(mix(0, object), code_identity(how, object, code)), instruction);
    stack->frames[stack->depth++] = (python_frame){key, object, (uint32_t)instruction};
    return true;
}

SPECIALISED bool load_pointer(walker how, uintptr_t address, uintptr_t *pointer)
{
    char copy[sizeof *pointer];
    const char *memory = view(how, address, sizeof copy, copy);
    if (!memory)
        return false;
    *pointer = follow(how, address, memory, 0);
    /* Finalisation frees other threads' states under their feet, though not their frames. It
     * raises the flag first, so a pointer that was read before the flag is seen down is good. */
    atomic_thread_fence(memory_order_acquire);
    return how.careful || !how.python->is_finalizing();
}

SPECIALISED bool walk(walker how, uintptr_t thread, uint32_t max_depth, python_stack *stack)
{
    const python_layout *at = how.layout;
    size_t frame_bytes = at->frame_owner ? at->frame_owner + 1U : FRAME_HEAD_BYTES;
    uintptr_t holder = thread, address = 0;
    memo memos[1 << MEMO_BITS] = {{0}};
    how.memos = memos;
    stack->depth = 0;
    if ((at->thread_cframe && !load_pointer(how, thread + at->thread_cframe, &holder)) ||
        (holder && !load_pointer(how, holder + at->current_frame, &address)))
        return false;

    for (int steps = 0; address && stack->depth < max_depth && steps < MAX_STEPS; steps++) {
        char copy[FRAME_HEAD_BYTES];
        const char *frame = view(how, address, frame_bytes, copy);
        bool is_shim = frame && at->frame_owner && frame[at->frame_owner] >= FIRST_SHIM_OWNER;
        if (!frame || (!is_shim && !add_frame(how, address, frame, stack))) {
            stack->depth = 0;
            return false;
        }
        address = follow(how, address, frame, at->frame_previous);
    }
    return true;
}

bool walk_own_thread(const interpreter *python, uintptr_t thread, python_stack *stack)
{
    const python_layout layout = *python->layout;
    return walk((walker){python, &layout, false, NULL, NULL}, thread, MAX_PYTHON_DEPTH, stack);
}

bool walk_carefully(const interpreter *python, uintptr_t thread, uint32_t max_depth,
                    python_stack *stack, walk_trail *trail)
{
    if (trail)
        trail->count = 0;
    return walk((walker){python, python->layout, true, trail, NULL}, thread, max_depth, stack);
}
