#include "formats/text/parts.h"

#include "formats/text/layout.h"
#include "formats/wording.h"

#include <inttypes.h>

/* More would push the findings off the first screen, and the JSON report has them. */
enum { MOST_KERNEL_ROWS = 5 };
/* A column is 2% of the whole, the least that is significant. */
enum { BAR_COLUMNS = 50 };

/* By part. They differ in shape, so that the bar needs no colour. */
static const char *const glyphs[] = {"█", "░", "▒", "▄", "▚", "▀", "▓", "▌", "═"};

typedef LIST(step_part) part_list;

static phrase time_cell(nanos time)
{
    short_text shown = duration_text(time);
    return phrase_of("%*s%s", MAX(0, TIME_WIDTH - text_width(shown.text)), "", shown.text);
}

static phrase placed(const char *what, const char *joint, const site_result *where)
{
    return phrase_of("%s%s%s", what, where->call ? joint : "",
                     where->call ? site_phrase(where).text : "");
}

static nanos sum_of(part_list parts)
{
    nanos sum = 0;
    EACH (part, parts)
        sum += MAX(0, part->time);
    return sum;
}

static const char *glyph_of(part_list parts, const step_part *part)
{
    return glyphs[(size_t)(part - parts.items) % COUNT_OF(glyphs)];
}

/* A part that is too small for a row gets no column either. */
static void write_bar(FILE *out, part_list parts)
{
    nanos whole = sum_of(parts);
    int all = 0, so_far = 0, column = 0;
    EACH (part, parts)
        all += percent_of(MAX(0, part->time), whole);
    if (!all)
        return;
    fputs("  ", out);
    EACH (part, parts) {
        so_far += percent_of(MAX(0, part->time), whole);
        for (; column < (so_far * BAR_COLUMNS + all / 2) / all; column++)
            fputs(glyph_of(parts, part), out);
    }
    fputc('\n', out);
}

static void write_rows(FILE *out, part_list parts, bool with_bar, bool with_times)
{
    if (with_bar)
        write_bar(out, parts);
    EACH (part, parts) {
        int percent = percent_of(MAX(0, part->time), sum_of(parts));
        if (percent)
            text_line(out, "  %s %s %3d%%  %s", with_bar ? glyph_of(parts, part) : " ",
                      with_times ? time_cell(part->time).text : "", percent,
                      placed(part->name, ", before ", &part->site).text);
    }
}

static part_list parts_of_step(const process_result *process)
{
    return (part_list){process->steps.parts.items, process->steps.parts.count};
}

static void write_top_kernels(FILE *out, const process_result *process)
{
    text_paragraph(out, "",
                   "%s. These kernels took the most time in all:", steps_phrase(process).text);
    for (size_t i = 0; i < MIN(process->top_kernels.count, MOST_KERNEL_ROWS); i++) {
        const kernel_result *k = &process->top_kernels.items[i];
        text_line(out, "  %s %3d%%  %" PRId64 " × %s", time_cell(k->total).text,
                  percent_of(k->total, process->kernel_time), k->count,
                  placed(k->name, " at ", &k->site).text);
    }
}

static void write_span(FILE *out, const process_result *process)
{
    const step_part parts[] = {{.name = "GPU work", .time = process->gpu_work},
                               {.name = "waits and latency", .time = process->waits},
                               {.name = "host work", .time = process->host_work}};
    text_paragraph(out, "", "%s:", span_phrase(process).text);
    write_rows(out, (part_list){parts, COUNT_OF(parts)}, true, true);
}

void text_write_parts(FILE *out, const process_result *process)
{
    if (!has_main_loop(process))
        write_span(out, process);
    if (process->gpu_is_limit) {
        write_top_kernels(out, process);
    } else if (process->steps.count) {
        text_paragraph(out, "", "%s:", steps_phrase(process).text);
        write_rows(out, parts_of_step(process), has_main_loop(process), true);
    }
}

void text_write_shares_of_step(FILE *out, const process_result *process)
{
    write_rows(out, parts_of_step(process), true, false);
}
