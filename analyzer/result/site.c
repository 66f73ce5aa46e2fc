/* The place of a call in the user's code. */
#include "result/describe.h"

#include "result/text.h"
#include "rules/phrases.h"

static const char *function_name(arena *memory, const frame *f)
{
    return result_keep_text(memory, f->function && !f->python ? short_function_name(f->function)
                                                              : copy_string(f->function));
}

static int64_t line_of(const frame *f)
{
    return f->file && f->line ? f->line : NO_NUMBER;
}

static site_result describe_frame(arena *memory, const model *m, site_role role, uint32_t index,
                                  uint32_t frame_index)
{
    const frame *f = &m->t->frames.items[frame_index];
    return (site_result){.role = role,
                         .call = index,
                         .api = result_copy_text(memory, api_name(m->t, index)),
                         .file = result_copy_text(memory, f->file),
                         .function = function_name(memory, f),
                         .module = result_copy_text(memory, f->module),
                         .line = line_of(f),
                         .offset = f->module && !f->python ? f->offset : NO_NUMBER,
                         .library = result_keep_text(memory, library_of_call(m, index))};
}

static void add_library_frames(site_result *described, arena *memory, const trace *t,
                               const stack_summary *summary)
{
    VECTOR(library_frame) via = {0};
    for (size_t i = 0; i < MOST_VIA && summary->via[i]; i++) {
        const frame *f = &t->frames.items[summary->via[i]];
        PUSH(via, (library_frame){result_copy_text(memory, f->file), function_name(memory, f),
                                  line_of(f)});
    }
    KEEP_LIST(memory, described->via, via);
    described->operator_name =
        result_keep_text(memory, operator_of_frame(&t->frames.items[summary->operator_frame]));
}

site_result site_describe(arena *memory, const model *m, site_role role, uint32_t index)
{
    if (!index)
        return (site_result){0};
    const call *c = &m->t->calls.items[index];
    uint32_t blamed = m->sites.sites.items[m->sites.of_call[index]].frame;
    site_result described = describe_frame(memory, m, role, index, blamed);
    described.range = result_keep_text(memory, ranges_at(m->t, c->thread, c->start));
    add_library_frames(&described, memory, m->t, stack_of_call(m, index));
    return described;
}

site_result site_describe_sample(arena *memory, const model *m, site_role role, uint32_t index,
                                 uint32_t stack)
{
    const stack_summary *summary = &m->sites.stacks[stack];
    site_result described = describe_frame(memory, m, role, index, summary->blamed);
    described.library = result_keep_text(memory, library_of_stack(m, stack));
    add_library_frames(&described, memory, m->t, summary);
    return described;
}

site_result site_describe_library(arena *memory, const model *m, uint32_t index)
{
    uint32_t inner = innermost_via(stack_of_call(m, index));
    uint32_t shown = inner ? inner : m->sites.library_frame[m->t->calls.items[index].stack];
    return shown ? describe_frame(memory, m, ROLE_LIBRARY, index, shown) : (site_result){0};
}

phrase place_of_site(const site_result *s)
{
    return frame_phrase(&(frame){.file = (char *)s->file,
                                 .line = (int)known_or_zero(s->line),
                                 .module = s->module,
                                 .offset = known_or_zero(s->offset)});
}
