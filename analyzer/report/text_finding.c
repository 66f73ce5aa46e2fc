/* One finding in the text report. */
#include "report/layout.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

enum {
    LONGEST_SOURCE_LINE = 200,
    TIMELINE_HALF = 48,
    LARGEST_SOURCE = 1 << 26,
    MOST_NAMED_NEEDS = 5
};

static phrase gain_phrase(const json_t *item, nanos gain)
{
    return phrase_of("%s %s (%d%%)", flag_of(item, "upper_bound") ? "at most" : "about",
                     duration_text(gain).text, percent(gain, number_of(item, "_span_ns")));
}

static phrase headline(const json_t *item)
{
    const char *action = text_of(item, "_action");
    nanos gain = time_of(item, "gain_ns");
    nanos joint = time_of(item, "joint_gain_ns");
    nanos span = number_of(item, "_span_ns");
    if (flag_of(item, "_explains"))
        return phrase_of("%s", action);
    if (joint != NO_TIME) {
        size_t others = (size_t)number_of(item, "_companions");
        others = others ? others : json_array_size(json_object_get(item, "needs"));
        phrase alone =
            phrase_of(", and %s alone",
                      gain > 0 && percent(gain, span) ? duration_text(gain).text : "nothing");
        return phrase_of("%s would save %s with %s%s", action, gain_phrase(item, joint).text,
                         others > 1 ? phrase_of("%zu other fixes", others).text : "another fix",
                         gain == NO_TIME ? "" : alone.text);
    }
    if (gain == NO_TIME && !number_of(item, "held_ns"))
        return phrase_of("this trace cannot tell what %s would save", action);
    if (gain == NO_TIME)
        return phrase_of("%s could save up to the %s that it held", action,
                         duration_text(number_of(item, "held_ns")).text);
    if (!percent(gain, span))
        return phrase_of("nothing to gain from %s", action);
    return phrase_of("%s would save %s", action, gain_phrase(item, gain).text);
}

/* A file changed since the run may have other text at that line; it is quoted only if it fits. */
static void write_source_line(FILE *out, const json_t *cause, int64_t recorded_ns)
{
    const char *path = text_of(cause, "file");
    int64_t wanted = number_of(cause, "line");
    struct stat status;
    if (!path || wanted < 1 || stat(path, &status) || !S_ISREG(status.st_mode) ||
        status.st_size > LARGEST_SOURCE)
        return;
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char *line = NULL;
    size_t capacity = 0;
    int64_t number = 0;
    while (number < wanted && getline(&line, &capacity, file) >= 0)
        number++;
    fclose(file);
    if (number == wanted && line &&
        (status.st_mtime <= recorded_ns / 1000000000 || strstr(line, text_of(cause, "api")) ||
         (strstr(text_of(cause, "api"), "Launch") && strstr(line, "<<<")))) {
        line[strcspn(line, "\r\n")] = '\0';
        for (char *tab = strchr(line, '\t'); tab; tab = strchr(tab, '\t'))
            *tab = ' ';
        print_line(out, "%5" PRId64 " | %.*s", wanted, LONGEST_SOURCE_LINE,
                   line + strspn(line, " "));
    }
    free(line);
}

static phrase timeline_row(const json_t *row)
{
    if (!row)
        return (phrase){0};
    phrase drawn = phrase_of("%-11.11s ", json_string_value(json_array_get(row, 0)));
    char *end = drawn.text + strlen(drawn.text);
    for (const char *letter = json_string_value(json_array_get(row, 1)); *letter; letter++)
        end = stpcpy(end, *letter == 'k'   ? "█"
                          : *letter == 'c' ? "▒"
                          : *letter == '|' ? "▏"
                          : *letter == 'h' ? "▓"
                                           : "░");
    return drawn;
}

static void write_timeline(FILE *out, const json_t *timeline, bool with_others)
{
    const json_t *before = json_object_get(timeline, "before");
    const json_t *after = json_object_get(timeline, "after");
    if (!json_array_size(before))
        return;
    fputc('\n', out);
    phrase key =
        phrase_of("%s (█ kernel ▒ copy, %s each)", flag_of(timeline, "whole") ? "now" : "near here",
                  duration_text(number_of(timeline, "column_ns")).text);
    print_line(out, "  %s%*safter the %s", key.text, TIMELINE_HALF - text_width(key.text), "",
               with_others ? "fixes" : "fix");
    for (size_t i = 0; i < MAX(json_array_size(before), json_array_size(after)); i++) {
        phrase left = timeline_row(json_array_get(before, i));
        print_line(out, "  %s%*s%s", left.text, TIMELINE_HALF - text_width(left.text), "",
                   timeline_row(json_array_get(after, i)).text);
    }
}

static phrase needed_phrase(const json_t *report, const json_t *id)
{
    EACH_JSON (other, json_object_get(report, "findings"))
        if (json_equal(id, json_object_get(other, "id")))
            return phrase_of("%s at %s", text_of(other, "rule"), site_phrase(cause_of(other)).text);
    return (phrase){0};
}

/* Many streams' findings can share one line, which is then named once. */
static void write_needs(FILE *out, const json_t *report, const json_t *item)
{
    const json_t *needs = json_object_get(item, "needs");
    size_t count = json_array_size(needs);
    size_t most = count > MOST_NAMED_NEEDS + 1 ? MOST_NAMED_NEEDS : count;
    size_t named = 0;
    phrase last = {0};
    for (size_t i = 0; i < most; i++) {
        phrase next = needed_phrase(report, json_array_get(needs, i));
        if (strcmp(next.text, last.text) != 0) {
            print_line(out, "  with: %s", next.text);
            named++;
        }
        last = next;
    }
    count = MAX(count, (size_t)number_of(item, "_companions"));
    if (named < count)
        print_line(out, "  with: %zu more", count - named);
}

void write_text_finding(FILE *out, const json_t *report, const json_t *item)
{
    const json_t *cause = cause_of(item);
    print_paragraph(out,
                    phrase_of("%s[%s]: ", text_of(item, "severity"), text_of(item, "rule")).text,
                    "%s", headline(item).text);
    phrase amount = counted(number_of(item, "count"), "call", "calls");
    if (number_of(item, "_bytes"))
        amount =
            phrase_of("%s, %s", amount.text, bytes_text((uint64_t)number_of(item, "_bytes")).text);
    phrase place = site_phrase(cause);
    print_line(out, "  --> %s%*s%s", place.text, MAX(3, 62 - text_width(place.text)), "",
               amount.text);
    write_source_line(out, cause, number_of(item, "_recorded_ns"));
    if (text_of(cause, "range"))
        print_line(out, "  nvtx: %s", text_of(cause, "range"));
    print_paragraph(out, "  why:  ", "%s", text_of(item, "message"));
    print_paragraph(out, "  fix:  ", "%s", text_of(item, "fix"));
    write_needs(out, report, item);
    if (number_of(item, "_alike"))
        print_line(out,
                   "  also: on this line in %s, with a gain of its own in each; --all shows them",
                   counted(number_of(item, "_alike"), "more stream", "more streams").text);
    size_t processes = json_array_size(json_object_get(report, "traces"));
    if (processes > 1) {
        nanos least = time_of(item, "least_gain_ns");
        print_line(out, "  in:   %" PRId64 " of %zu processes%s", number_of(item, "processes"),
                   processes,
                   least == NO_TIME || number_of(item, "processes") == 1
                       ? ""
                       : phrase_of(", gaining from %s to %s", duration_text(least).text,
                                   duration_text(number_of(item, "gain_ns")).text)
                             .text);
    }
    write_timeline(out, json_object_get(item, "_timeline"),
                   json_array_size(json_object_get(item, "needs")));
}
