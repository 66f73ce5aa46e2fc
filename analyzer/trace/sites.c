#include "trace/sites.h"

#include "base/large_array.h"
#include "common/map.h"
#include "common/text.h"
#include "trace/limits.h"

#include <string.h>

typedef struct {
    site_table *table;
    const trace *t;
    const code_border *border;
    unsigned char *owner_memos; /* by frame */
    frame_topics *topics;       /* by frame */
    bool *has_topics;           /* by frame */
    bool *summarised;           /* by stack */
    map origins;
} stack_reader;

static frame_topics topics_of(stack_reader *r, uint32_t frame_index)
{
    if (!r->has_topics[frame_index])
        r->topics[frame_index] = topics_of_frame(&r->t->frames.items[frame_index]);
    r->has_topics[frame_index] = true;
    return r->topics[frame_index];
}

static uint8_t first_topic(uint8_t a, uint8_t b)
{
    return a && b ? MIN(a, b) : MAX(a, b);
}

/* Python's first frame in a library says what the user called, and its last ones what that came to.
 * Of a native library only the entry point means anything to its user. */
static void choose_via(stack_reader *r, stack_summary *summary, const uint32_t *frames,
                       size_t blamed, uint32_t entry)
{
    const frame *all = r->t->frames.items;
    size_t count = 0;
    for (size_t i = blamed; i-- > 0;) {
        const frame *f = &all[frames[i]];
        if (!f->python || !f->file || topics_of(r, frames[i]).is_wrapper)
            continue;
        if (count > 1 && !strcmp(all[summary->via[count - 1]].file, f->file)) {
            count--;
        } else if (count == MOST_VIA) {
            memmove(&summary->via[1], &summary->via[2], (MOST_VIA - 2) * sizeof *summary->via);
            count--;
        }
        summary->via[count++] = frames[i];
    }
    if (!count && !all[frames[blamed]].python && !summary->operator_frame && all[entry].function)
        summary->via[0] = entry;
}

uint64_t frame_place_key(const frame *f)
{
    return f->file ? hash_mix(hash_text(1, f->file), (uint64_t)f->line)
                   : hash_mix(hash_text(2, f->module), (uint64_t)f->offset);
}

static void number_origin(stack_reader *r, stack_summary *summary)
{
    const frame *frames = r->t->frames.items;
    const frame *inner = &frames[innermost_via(summary)];
    if (!inner->python && !summary->operator_frame)
        return;
    char *name = operator_of_frame(&frames[summary->operator_frame]);
    uint64_t key =
        hash_text(hash_text(hash_text(frame_place_key(&frames[summary->blamed]), inner->file),
                            inner->function),
                  name);
    free(name);
    if (!map_get(&r->origins, key))
        map_put(&r->origins, key, r->origins.count + 1);
    summary->origin = (uint32_t)map_get(&r->origins, key);
}

static void summarise_stack(stack_reader *r, uint32_t stack)
{
    const trace *t = r->t;
    if (!stack || r->summarised[stack])
        return;
    r->summarised[stack] = true;
    frame_names names[SITE_DEPTH_LIMIT];
    uint32_t frames[SITE_DEPTH_LIMIT];
    size_t depth = 0;
    for (uint32_t node = stack; node && depth < SITE_DEPTH_LIMIT;
         node = t->stacks.items[node].caller) {
        frames[depth] = t->stacks.items[node].frame;
        names[depth] = names_of_frame(&t->frames.items[frames[depth]]);
        names[depth].memo = &r->owner_memos[frames[depth]];
        depth++;
    }
    size_t blamed = blamed_frame(r->border, names, depth);
    size_t library = entered_library(r->border, names, blamed);
    stack_summary *summary = &r->table->stacks[stack];
    summary->blamed = frames[blamed];
    r->table->library_frame[stack] = library < blamed ? frames[library] : 0;
    for (size_t i = 0; i < depth; i++) {
        frame_topics topics = topics_of(r, frames[i]);
        if (i <= blamed || topics.covers_callees)
            summary->pause_topic = first_topic(summary->pause_topic, topics.of_pause);
        summary->waits_for_peers |= topics.waits_for_peers;
        if (i > blamed)
            continue;
        summary->call_topic = first_topic(summary->call_topic, topics.of_call);
        if (topics.is_operator)
            summary->operator_frame = frames[i];
    }
    choose_via(r, summary, frames, blamed, r->table->library_frame[stack]);
    number_origin(r, summary);
}

typedef struct {
    uint64_t scope;
    int64_t position;
    uint32_t site;
} ranked_site;

static int by_scope_then_position(const void *left, const void *right)
{
    const ranked_site *a = left;
    const ranked_site *b = right;
    return a->scope != b->scope ? COMPARE(a->scope, b->scope) : COMPARE(a->position, b->position);
}

/* A site is identified as "the nth call of this API in this function of this file". That names no
 * line number or folder, so it survives edits elsewhere and a build in another place. */
static void give_identities(site_table *table, const trace *t)
{
    VECTOR(ranked_site) ranked = {0};
    EACH_ROW (index, table->sites) {
        const site *s = &table->sites.items[index];
        const frame *f = &t->frames.items[s->frame];
        const char *path = f->file ? f->file : f->module;
        char *function = short_function_name(f->function ? f->function : "");
        uint64_t scope = hash_text(hash_text(0, path ? base_name(path) : NULL), function);
        free(function);
        PUSH(ranked, (ranked_site){hash_text(scope, t->apis.items[s->api].name),
                                   f->file ? f->line : f->offset, index});
    }
    SORT(ranked, by_scope_then_position);
    uint64_t nth = 0;
    EACH (item, ranked) {
        nth = item > ranked.items && item[-1].scope == item->scope ? nth + 1 : 0;
        table->sites.items[item->site].identity = hash_mix(item->scope, nth);
    }
    free(ranked.items);
}

void sites_build(site_table *table, const trace *t, const code_border *border)
{
    *table = (site_table){.of_call = NEW_LARGE_ARRAY(uint32_t, t->calls.count),
                          .library_frame = NEW_ARRAY(uint32_t, t->stacks.count),
                          .stacks = NEW_ARRAY(stack_summary, t->stacks.count)};
    PUSH(table->sites, (site){0});
    uint32_t *of_stack = NEW_ARRAY(uint32_t, t->stacks.count);
    stack_reader reader = {.table = table,
                           .t = t,
                           .border = border,
                           .owner_memos = NEW_ARRAY(unsigned char, t->frames.count),
                           .topics = NEW_ARRAY(frame_topics, t->frames.count),
                           .has_topics = NEW_ARRAY(bool, t->frames.count),
                           .summarised = NEW_ARRAY(bool, t->stacks.count)};
    map by_place = {0};
    EACH_ROW (index, t->calls) {
        const call *c = &t->calls.items[index];
        if (!c->stack || !of_stack[c->stack]) {
            summarise_stack(&reader, c->stack);
            uint32_t blamed = table->stacks[c->stack].blamed;
            uint64_t key = blamed ? frame_place_key(&t->frames.items[blamed]) : c->api;
            if (!map_get(&by_place, key)) {
                map_put(&by_place, key, table->sites.count);
                PUSH(table->sites, (site){.frame = blamed, .api = c->api});
            }
            of_stack[c->stack] = (uint32_t)map_get(&by_place, key);
        }
        table->of_call[index] = of_stack[c->stack];
    }
    EACH (sample, t->samples)
        summarise_stack(&reader, sample->stack);
    EACH (access, t->host_accesses)
        summarise_stack(&reader, access->stack);
    EACH (item, t->collectives)
        summarise_stack(&reader, item->stack);
    table->origin_count = (uint32_t)(table->sites.count + reader.origins.count + 1);
    map_free(&by_place);
    map_free(&reader.origins);
    void *arrays[] = {of_stack, reader.owner_memos, reader.topics, reader.has_topics,
                      reader.summarised};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    give_identities(table, t);
}

void sites_free(site_table *table)
{
    free(table->sites.items);
    free(table->of_call);
    free(table->library_frame);
    free(table->stacks);
}
