/* A comparison, for people. */
#include "gate/diff.h"

#include "gate/gate.h"
#include "report/layout.h"

#include <inttypes.h>
#include <string.h>

static phrase saving_phrase(nanos gain, nanos span)
{
    return phrase_of("%s (%d%%) %s", duration_text(llabs(gain)).text, percent(llabs(gain), span),
                     gain < 0 ? "slower" : "faster");
}

static void write_gains(FILE *out, const json_t *diff)
{
    const json_t *after = json_object_get(diff, "after");
    const char *measure = text_of(diff, "measure");
    nanos span = time_of(json_object_get(diff, "before"), measure);
    nanos real = time_of(diff, "real_gain_ns");
    nanos predicted = time_of(diff, "predicted_gain_ns");
    if (real == NO_TIME)
        print_line(out, "real:      unknown, since a run has no GPU times");
    else
        print_line(out, "real:      %s, from %s to %s", saving_phrase(real, span).text,
                   duration_text(span).text, duration_text(time_of(after, measure)).text);
    if (predicted == NO_TIME)
        print_line(out, "predicted: nothing, since no finding with a known gain was fixed");
    else
        print_line(out, "predicted: %s", saving_phrase(predicted, span).text);
    if (percent(number_of(after, "total_gain_ns"), number_of(after, measure)) > 0)
        print_line(out, "left:      %s more, from the findings that remain",
                   duration_text(number_of(after, "total_gain_ns")).text);
}

static void write_caveats(FILE *out, const json_t *diff)
{
    const char *const sides[] = {"before", "after"};
    int64_t kernels[COUNT_OF(sides)];
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        const json_t *side = json_object_get(diff, sides[i]);
        size_t traces = json_array_size(json_object_get(side, "paths"));
        kernels[i] = number_of(side, "kernels");
        if (!flag_of(side, "complete"))
            print_line(out, "note: %s: a trace is incomplete, so findings may be missing",
                       sides[i]);
        if (time_of(side, "span_ns") == NO_TIME)
            print_line(out, "note: %s: without GPU times, many rules find nothing", sides[i]);
        if (text_of(side, "scope"))
            print_paragraph(out, "note: ", "%s: only %s", sides[i], text_of(side, "scope"));
        if (traces > 1)
            print_line(out, "note: %s: the time is that of the longest of %zu processes", sides[i],
                       traces);
    }
    if (kernels[0] != kernels[1])
        print_line(out,
                   "note: the runs may not do the same work: %" PRId64 " kernels before, %" PRId64
                   " after",
                   kernels[0], kernels[1]);
}

static phrase state_phrase(const json_t *item)
{
    nanos gain = time_of(item, "gain_ns");
    nanos joint = time_of(item, "joint_gain_ns");
    return phrase_of("%s, %s, gain %s%s", text_of(item, "severity"),
                     counted(number_of(item, "count"), "call", "calls").text,
                     gain == NO_TIME ? "unknown" : duration_text(gain).text,
                     joint == NO_TIME
                         ? ""
                         : phrase_of(" (%s with other fixes)", duration_text(joint).text).text);
}

/* Returns how many findings it left out. */
static size_t write_group(FILE *out, const json_t *diff, const char *group, bool all)
{
    size_t hidden = 0, written = 0;
    EACH_JSON (member, json_object_get(diff, group)) {
        const json_t *was = json_object_get(member, "before");
        const json_t *now = was ? json_object_get(member, "after") : member;
        if (!all && !flag_of(was, "shown") && !flag_of(now, "shown")) {
            hidden += !strcmp(text_of(now, "severity"), "note");
            continue;
        }
        if (!written++)
            fprintf(out, "\n%s:\n", group);
        print_line(out, "  %s at %s", text_of(now, "rule"), site_phrase(cause_of(now)).text);
        if (was)
            print_line(out, "    was: %s", state_phrase(was).text);
        print_line(out, "    %s%s", was ? "now: " : "", state_phrase(now).text);
    }
    return hidden;
}

void write_text_diff(FILE *out, const json_t *diff, bool all)
{
    static const char *const groups[] = {"fixed", "new", "changed", "unchanged"};
    write_gains(out, diff);
    write_caveats(out, diff);
    size_t hidden = 0;
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        hidden += write_group(out, diff, groups[i], all);
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        fprintf(out, "%s%zu %s", i ? ", " : "\n", json_array_size(json_object_get(diff, groups[i])),
                groups[i]);
    if (hidden)
        fprintf(out, "; --all shows %s",
                counted((int64_t)hidden, "harmless note", "harmless notes").text);
    fputc('\n', out);
}
