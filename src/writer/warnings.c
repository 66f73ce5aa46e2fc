#include "writer/warnings.h"

#include "common/text.h"
#include "cuwhy/settings.h"
#include "writer/clock.h"
#include "writer/pointer_map.h"
#include "writer/say.h"

#include <inttypes.h>
#include <string.h>

/* A small copy takes 10 to 20 us even if it waits for nothing, so a few of them prove nothing. */
#define LEAST_HOLD_NS MILLISECOND
/* Of the run so far. As in the report, a smaller gain could not be told from noise. */
enum { LEAST_PERCENT = 2 };

typedef struct {
    char *text; /* starts the warning; or NULL */
    int64_t count, held_ns;
    bool has_warned;
} copying_site;

void warnings_open(warning_table *warnings)
{
    *warnings = (warning_table){.enabled = process_rank() < TALKING_RANKS
                                               ? !setting_is_off(SETTING_WARNINGS)
                                               : setting_is_on(SETTING_WARNINGS)};
    border_from_environment(&warnings->border);
}

static void free_site(void *site)
{
    free(((copying_site *)site)->text);
    free(site);
}

void warnings_free(warning_table *warnings)
{
    border_free(&warnings->border);
    map_free_with(&warnings->sites, free_site);
    map_free(&warnings->sites_by_stack);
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

static copying_site *site_of(warning_table *warnings, const pageable_copy *copy)
{
    uint64_t key = (uintptr_t)copy->api, stack_key = copy->stack ? (uintptr_t)copy->stack : key;
    copying_site *site = map_get_pointer(&warnings->sites_by_stack, stack_key);
    if (site)
        return site;
    char *text = copy->stack ? blamed_site(&warnings->border, copy->stack, &key) : NULL;
    site = map_get_pointer(&warnings->sites, key);
    if (site) {
        free(text);
    } else {
        site = NEW_ARRAY(copying_site, 1);
        site->text = text;
        map_put_pointer(&warnings->sites, key, site);
    }
    map_put_pointer(&warnings->sites_by_stack, stack_key, site);
    return site;
}

static void count_copy(warning_table *warnings, const pageable_copy *copy)
{
    copying_site *site = site_of(warnings, copy);
    if (site->has_warned)
        return;
    site->count++;
    site->held_ns += MIN(copy->held_ns, INT64_MAX - site->held_ns);
    if (site->held_ns < MAX(LEAST_HOLD_NS, copy->run_ns / (100 / LEAST_PERCENT)))
        return;
    site->has_warned = true;
    char *calls = site->count > 1 ? format_string(" in %" PRId64 " calls", site->count) : NULL;
    say("%s%s %s pageable memory held this thread for %s%s", site->text ? site->text : "",
        copy->api, copy->into_pageable ? "into" : "from", duration_text(site->held_ns).text,
        calls ? calls : "");
    free(calls);
}

static bool is_resolved(const pageable_copy *copy)
{
    return !copy->stack || copy->stack->id;
}

void warnings_note(warning_table *warnings, pageable_copy copy)
{
    if (!warnings->enabled)
        return;
    if (is_resolved(&copy) && !warnings->waiting.count)
        count_copy(warnings, &copy);
    else
        PUSH(warnings->waiting, copy);
}

void warnings_print_resolved(warning_table *warnings)
{
    pageable_copy *copies = warnings->waiting.items;
    size_t counted = 0;
    while (counted < warnings->waiting.count && is_resolved(&copies[counted]))
        count_copy(warnings, &copies[counted++]);
    DROP_FIRST(warnings->waiting, counted);
}
