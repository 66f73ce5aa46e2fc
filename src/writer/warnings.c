#include "writer/warnings.h"

#include "common/text.h"
#include "cuwhy/settings.h"
#include "writer/say.h"

#include <inttypes.h>

void warnings_open(warning_table *warnings)
{
    *warnings = (warning_table){.enabled = !setting_is_off(SETTING_WARNINGS)};
    border_from_environment(&warnings->border);
}

void warnings_free(warning_table *warnings)
{
    border_free(&warnings->border);
    map_free(&warnings->warned_sites);
    free(warnings->waiting.items);
}

static char *site_text(const code_location *location, const source_frame *frame)
{
    if (frame->file && frame->line)
        return format_string("%s:%d: ", base_name(frame->file), frame->line);
    char *place =
        format_string("%s%s0x%" PRIx64, location->file ? base_name(location->file->path) : "",
                      location->file ? "+" : "", location->offset);
    char *function = frame->function ? short_function_name(frame->function) : NULL;
    char *text =
        function ? format_string("%s (%s): ", function, place) : format_string("%s: ", place);
    free(function);
    free(place);
    return text;
}

/* A new string that starts the warning. *key tells the site from all others. */
static char *blamed_site(const code_border *border, const call_stack *stack, uint64_t *key)
{
    VECTOR(frame_names) names = {0};
    for (uint32_t i = 0; i < stack->depth; i++) {
        const module *file = stack->locations[i]->file;
        EACH (frame, stack->locations[i]->frames)
            PUSH(names,
                 (frame_names){frame->function, frame->file, file ? file->path : NULL, NULL});
    }
    size_t level = blamed_frame(border, names.items, names.count);
    free(names.items);

    code_location *const *location = stack->locations;
    for (; level >= (*location)->frames.count; location++)
        level -= (*location)->frames.count;
    const source_frame *frame = &(*location)->frames.items[level];
    *key = frame->file && frame->line ? hash_text(frame->line, frame->file) : (uintptr_t)*location;
    return site_text(*location, frame);
}

static void print_once(warning_table *warnings, const pageable_copy *copy)
{
    uint64_t key = (uintptr_t)copy->api;
    char *site = copy->stack ? blamed_site(&warnings->border, copy->stack, &key) : NULL;
    if (!map_get(&warnings->warned_sites, key)) {
        map_put(&warnings->warned_sites, key, true);
        say("%s%s %s pageable memory held this thread for %s", site ? site : "", copy->api,
            copy->into_pageable ? "into" : "from", duration_text(copy->held_ns).text);
    }
    free(site);
}

void warnings_note(warning_table *warnings, pageable_copy copy)
{
    if (!warnings->enabled)
        return;
    if (!copy.stack) {
        print_once(warnings, &copy);
    } else if (!copy.stack->warned) {
        copy.stack->warned = true;
        PUSH(warnings->waiting, copy);
    }
}

void warnings_print_resolved(warning_table *warnings)
{
    size_t kept = 0;
    EACH (copy, warnings->waiting) {
        if (copy->stack->id)
            print_once(warnings, copy);
        else
            warnings->waiting.items[kept++] = *copy;
    }
    warnings->waiting.count = kept;
}
