#include "trace/sites.h"

#include "common/map.h"
#include "common/text.h"
#include "trace/bulk.h"

enum { DEPTH_LIMIT = 1024 };

static uint32_t blame_stack(site_table *table, const trace *t, const code_border *border,
                            unsigned char *memos, uint32_t stack)
{
    frame_names names[DEPTH_LIMIT];
    uint32_t frames[DEPTH_LIMIT];
    size_t depth = 0;
    for (uint32_t node = stack; node && depth < DEPTH_LIMIT; node = t->stacks.items[node].caller) {
        frames[depth] = t->stacks.items[node].frame;
        names[depth] = names_of_frame(&t->frames.items[frames[depth]]);
        names[depth].memo = &memos[frames[depth]];
        depth++;
    }
    if (!depth)
        return 0;
    size_t blamed = blamed_frame(border, names, depth);
    size_t library = entered_library(border, names, blamed);
    table->library_frame[stack] = library < blamed ? frames[library] : 0;
    return frames[blamed];
}

/* One source line is one site, however often the compiler unrolled or inlined it. */
static uint64_t place_key(const frame *f)
{
    return f->file ? hash_mix(hash_text(1, f->file), (uint64_t)f->line)
                   : hash_mix(hash_text(2, f->module), (uint64_t)f->offset);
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

/* A site is "the nth call of this API in this function", which holds no line number or folder. */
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
                          .library_frame = NEW_ARRAY(uint32_t, t->stacks.count)};
    PUSH(table->sites, (site){0});
    uint32_t *of_stack = NEW_ARRAY(uint32_t, t->stacks.count);
    unsigned char *memos = NEW_ARRAY(unsigned char, t->frames.count);
    map by_place = {0};
    EACH_ROW (index, t->calls) {
        const call *c = &t->calls.items[index];
        if (!c->stack || !of_stack[c->stack]) {
            uint32_t blamed = blame_stack(table, t, border, memos, c->stack);
            uint64_t key = blamed ? place_key(&t->frames.items[blamed]) : c->api;
            if (!map_get(&by_place, key)) {
                map_put(&by_place, key, table->sites.count);
                PUSH(table->sites, (site){.frame = blamed, .api = c->api});
            }
            of_stack[c->stack] = (uint32_t)map_get(&by_place, key);
        }
        table->of_call[index] = of_stack[c->stack];
    }
    map_free(&by_place);
    free(of_stack);
    free(memos);
    give_identities(table, t);
}

void sites_free(site_table *table)
{
    free(table->sites.items);
    free(table->of_call);
    free(table->library_frame);
}
