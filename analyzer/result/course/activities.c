/* Names what a rank spends its time on. All that one line does of one kind is one activity. */
#include "result/course/builder.h"

#include "result/text.h"
#include "rules/pauses.h"
#include "rules/phrases.h"

static uint64_t key_of(course_builder *b, activity_kind kind, uint32_t frame_index, uint64_t detail)
{
    uint64_t *place = &b->place_of_frame[frame_index];
    if (!*place)
        *place = frame_place_key(&b->t->frames.items[frame_index]);
    return hash_mix(hash_mix(*place, kind), detail);
}

static uint32_t add(course_builder *b, uint64_t key, activity_kind kind, const char *name,
                    site_result where)
{
    PUSH(b->activities, (course_activity){kind, result_copy_text(b->memory, name), where});
    map_put(&b->activity_by_key, key, b->activities.count);
    return (uint32_t)b->activities.count - 1;
}

uint32_t activity_of_call(course_builder *b, activity_kind kind, uint32_t index)
{
    const call *c = &b->t->calls.items[index];
    uint64_t key =
        key_of(b, kind, stack_of_call(b->m, index)->blamed, kind == ACTIVITY_CALL ? c->api : 0);
    uint64_t known = map_get(&b->activity_by_key, key);
    if (known)
        return (uint32_t)known - 1;
    /* A line of Python launches many kernels, so none of them names it. */
    phrase name = kind == ACTIVITY_CALL ? phrase_of("in %s", api_name(b->t, index))
                  : c->function && !is_python_call(b->m, index)
                      ? phrase_of("running %s", kernel_phrase(b->t, c->function).text)
                      : phrase_of("running GPU work");
    return add(b, key, kind, name.text, site_describe(b->memory, b->m, ROLE_CAUSE, index));
}

uint32_t activity_of_pause(course_builder *b, uint32_t index, uint32_t stack)
{
    const stack_summary *seen = stack ? &b->m->sites.stacks[stack] : stack_of_call(b->m, index);
    activity_kind kind = stack && seen->waits_for_peers ? ACTIVITY_PEER_WAIT : ACTIVITY_HOST;
    topic about = stack ? seen->pause_topic : TOPIC_NONE;
    uint64_t key = key_of(b, kind, seen->blamed, about);
    uint64_t known = map_get(&b->activity_by_key, key);
    if (known)
        return (uint32_t)known - 1;
    /* The name must be the same in every rank, whichever sample came first. */
    const char *name = topic_activity(about) ? topic_activity(about) : "doing host work";
    return add(b, key, kind, name,
               stack ? site_describe_sample(b->memory, b->m, ROLE_CAUSE, index, stack)
                     : site_describe(b->memory, b->m, ROLE_CAUSE, index));
}

uint32_t activity_of_collective(course_builder *b, const collective *asked)
{
    const trace *t = b->t;
    uint32_t stack = asked->stack ? asked->stack : t->calls.items[asked->call].stack;
    uint64_t key =
        key_of(b, ACTIVITY_COLLECTIVE, b->m->sites.stacks[stack].blamed, asked->function);
    uint64_t known = map_get(&b->activity_by_key, key);
    if (known)
        return (uint32_t)known - 1;
    const char *function = t->collective_names.items[asked->function];
    /* A site needs a call, and one that hung before its launch has none. */
    uint32_t near = asked->call ? asked->call : (uint32_t)t->calls.count - 1;
    site_result where = site_describe_sample(b->memory, b->m, ROLE_CAUSE, near, stack);
    where.api = result_keep_text(b->memory, format_string("nccl%s", function ? function : ""));
    return add(b, key, ACTIVITY_COLLECTIVE, function ? function : "", where);
}

uint32_t activity_of_the_rest(course_builder *b, activity_kind kind)
{
    uint64_t key = hash_mix(UINT64_MAX, kind), known = map_get(&b->activity_by_key, key);
    if (known)
        return (uint32_t)known - 1;
    return add(b, key, kind, kind == ACTIVITY_GPU ? "running GPU work" : "doing host work",
               (site_result){0});
}
