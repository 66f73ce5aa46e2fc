#include "formats/text/finding.h"

#include "formats/figure.h"
#include "formats/source_quote.h"
#include "formats/text/layout.h"
#include "formats/wording.h"
#include "rules/catalog.h"

#include <inttypes.h>
#include <string.h>

/* The widths of the place before the count of calls, and of each half of a picture. Both are chosen
 * to fill a line of the report. */
enum { PLACE_WIDTH = 62, PICTURE_HALF = 48 };
/* A longer place is still set apart from the count. */
enum { LEAST_GAP = 3 };
/* Hundreds of small fixes can share a gain, and a few are enough to show what they are like. */
enum { MOST_NAMED_NEEDS = 5 };
/* A longer list of obstacles says no more than that the fix is far off. */
enum { MOST_NAMED_BLOCKERS = 5 };

static void write_place(FILE *out, const finding_result *f)
{
    phrase amount = calls_phrase(f);
    if (f->bytes)
        amount = phrase_of("%s, %s", amount.text, bytes_text(f->bytes).text);
    phrase place = site_phrase(finding_cause(f));
    text_line(out, "  --> %s%*s%s", place.text,
              MAX(LEAST_GAP, PLACE_WIDTH - text_width(place.text)), "", amount.text);
}

static void write_source_line(FILE *out, const run_result *run, const finding_result *f,
                              const site_result *place)
{
    source_quote quote = source_quote_at(run, f, place, 0);
    if (quote.state == QUOTE_SURE) {
        char *line = quote.lines.items[0];
        for (char *tab = strchr(line, '\t'); tab; tab = strchr(tab, '\t'))
            *tab = ' ';
        text_line(out, "%5" PRId64 " | %.*s", quote.first_line, LONGEST_QUOTED_LINE,
                  line + strspn(line, " "));
    }
    FREE_STRINGS(quote.lines);
}

/* A race has two sides, and so has a hang in which a rank went another way. */
static void write_other_side(FILE *out, const run_result *run, const finding_result *f)
{
    const site_result *other = NULL;
    const site_role roles[] = {ROLE_OTHER, ROLE_HOST_ACCESS, ROLE_RELEASE};
    for (size_t i = 0; !other && i < COUNT_OF(roles); i++)
        other = finding_site(f, roles[i]);
    const rule *its = rule_named(f->rule);
    if (!other || !its || its->purpose != RULE_FINDS_FAULT)
        return;
    phrase place = site_phrase(other);
    if (!strcmp(place.text, site_phrase(finding_cause(f)).text))
        return;
    text_line(out, "  and %s", place.text);
    write_source_line(out, run, f, other);
}

/* Many streams' findings can share one line, which is then named once. */
static void write_needs(FILE *out, const run_result *run, const finding_result *f)
{
    /* "1 more" would take as much room as naming it. */
    size_t most = f->needs.count > MOST_NAMED_NEEDS + 1 ? MOST_NAMED_NEEDS : f->needs.count;
    size_t named = 0;
    phrase last = {0};
    for (size_t i = 0; i < most; i++) {
        const finding_result *other = &run->findings.items[f->needs.items[i]];
        phrase next = phrase_of("%s at %s", other->rule, site_phrase(finding_cause(other)).text);
        if (strcmp(next.text, last.text) != 0) {
            text_line(out, "  with: %s", next.text);
            named++;
        }
        last = next;
    }
    size_t count = MAX(f->needs.count, (size_t)f->other_fixes);
    if (named < count)
        text_line(out, "  with: %zu more", count - named);
}

static void write_blockers(FILE *out, const finding_result *f)
{
    if (f->blocked_by.count)
        text_line(out, "  blocked by:");
    for (size_t i = 0; i < MIN(f->blocked_by.count, MOST_NAMED_BLOCKERS); i++) {
        const site_result *s = &f->blocked_by.items[i];
        phrase via = via_phrase(s);
        text_paragraph(out, "        ", "%s at %s%s%s", s->api, site_phrase(s).text,
                       via.text[0] ? ", via " : "", via.text);
    }
    if (f->blocked_by.count > MOST_NAMED_BLOCKERS)
        text_line(out, "        and %zu more", f->blocked_by.count - MOST_NAMED_BLOCKERS);
}

void text_write_finding(FILE *out, const run_result *run, const finding_result *f)
{
    text_paragraph(out, phrase_of("%s[%s]: ", severity_names[f->severity], f->rule).text, "%s",
                   finding_headline(run, f).text);
    write_place(out, f);
    write_source_line(out, run, f, finding_cause(f));
    phrase via = via_phrase(finding_cause(f));
    if (via.text[0])
        text_paragraph(out, "  via:  ", "%s", via.text);
    if (finding_cause(f)->range)
        text_line(out, "  nvtx: %s", finding_cause(f)->range);
    write_other_side(out, run, f);
    text_paragraph(out, "  why:  ", "%s", f->message);
    text_paragraph(out, "  fix:  ", "%s", f->fix);
    phrase one_off = one_off_phrase(f);
    if (one_off.text[0])
        text_line(out, "        It %s.", one_off.text);
    write_blockers(out, f);
    write_needs(out, run, f);
}

/* Empty past the last row. */
static phrase row_phrase(picture_rows rows, size_t index)
{
    static const char *const glyphs[] = {[CELL_KERNEL] = "█",
                                         [CELL_COPY] = "▒",
                                         [CELL_HOST_FUNCTION] = "▓",
                                         [CELL_BRIEF_WORK] = "▏",
                                         [CELL_IDLE] = "░"};
    if (index >= rows.count)
        return (phrase){0};
    const picture_row *row = &rows.items[index];
    phrase drawn = phrase_of("%-11.11s ", row->label);
    char *end = drawn.text + strlen(drawn.text);
    for (size_t i = 0; i < row->length; i++)
        end = stpcpy(end, glyphs[row->cells[i]]);
    return drawn;
}

static void write_halves(FILE *out, const char *left, const char *right)
{
    text_line(out, "  %s%*s%s", left, PICTURE_HALF - text_width(left), "", right);
}

void text_write_picture(FILE *out, const finding_result *f)
{
    const picture *p = &f->picture;
    if (!p->before.count)
        return;
    fputc('\n', out);
    phrase key = phrase_of("%s (█ kernel ▒ copy, %s each)", p->whole ? "now" : "near here",
                           duration_text(p->column).text);
    write_halves(out, key.text, f->needs.count ? "after the fixes" : "after the fix");
    for (size_t i = 0; i < MAX(p->before.count, p->after.count); i++)
        write_halves(out, row_phrase(p->before, i).text, row_phrase(p->after, i).text);
}
