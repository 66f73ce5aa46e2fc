#include "formats/html/stack.h"

#include "formats/html/scene.h"
#include "rules/phrases.h"

/* Of a longer run of libraries' frames, or of the user's in a recursion, the two ends are kept. */
enum { FRAMES_AT_EACH_END = 16 };
/* Beyond the blamed frame. That is enough for a model nested a dozen deep. */
enum { MOST_OUTER_FRAMES = 160 };

typedef enum { OWNER_LIBRARY, OWNER_USER, OWNER_BLAMED } owner;

typedef struct {
    const frame *f;
    owner owner;
} owned_frame;

typedef VECTOR(owned_frame) frame_list;

static frame_list list_frames(const live_process *live, uint32_t stack)
{
    const trace *t = live->m->t;
    uint32_t blamed = live->m->sites.stacks[stack].blamed;
    frame_list frames = {0};
    bool is_outside = false;
    for (uint32_t at = stack; at; at = t->stacks.items[at].caller) {
        const frame *f = &t->frames.items[t->stacks.items[at].frame];
        frame_names names = names_of_frame(f);
        bool is_blamed = !is_outside && t->stacks.items[at].frame == blamed;
        bool is_users = is_outside && f->file && owner_of_frame(live->border, &names) == FRAME_USER;
        PUSH(frames, (owned_frame){f, is_blamed  ? OWNER_BLAMED
                                      : is_users ? OWNER_USER
                                                 : OWNER_LIBRARY});
        is_outside |= is_blamed;
    }
    return frames;
}

static json_t *json_of_frame(const owned_frame *shown)
{
    static const char *const owners[] = {"library", "user", "blamed"};
    const frame *f = shown->f;
    char *name =
        f->function && !f->python ? short_function_name(f->function) : copy_string(f->function);
    phrase cut = phrase_of("%.*s", LONGEST_PAGE_NAME, name ? name : "");
    free(name);
    return json_pack("[o, o, s]", json_of_text(cut.text), json_of_text(frame_phrase(f).text),
                     owners[shown->owner]);
}

static void append_run(json_t *listed, const owned_frame *run, size_t count)
{
    size_t left_out = count - MIN(count, (size_t)2 * FRAMES_AT_EACH_END);
    for (size_t i = 0; i < count; i++) {
        if (i < FRAMES_AT_EACH_END || i >= FRAMES_AT_EACH_END + left_out)
            json_array_append_new(listed, json_of_frame(&run[i]));
        else if (i == FRAMES_AT_EACH_END)
            APPEND(listed, (int64_t)left_out);
    }
}

json_t *json_of_stack(const live_process *live, uint32_t stack)
{
    frame_list frames = list_frames(live, stack);
    json_t *listed = json_array();
    size_t first = 0;
    while (first < frames.count &&
           json_array_size(listed) < (size_t)2 * FRAMES_AT_EACH_END + MOST_OUTER_FRAMES) {
        size_t end = first + 1;
        while (end < frames.count && frames.items[end].owner == frames.items[first].owner)
            end++;
        append_run(listed, &frames.items[first], end - first);
        first = end;
    }
    if (first < frames.count)
        APPEND(listed, (int64_t)(frames.count - first));
    free(frames.items);
    return listed;
}
