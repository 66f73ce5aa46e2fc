#include "formats/wording.h"

#include "rules/phrases.h"
#include "rules/significance.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Times are printed with two digits, so a median closer to the mean than this would say nothing. */
enum { UNEVEN_PERCENT = 5 };
/* The times of a damaged trace can have any ratio, and the result must fit an int. */
enum { LARGEST_PERCENT = 1000000 };

phrase site_phrase(const site_result *s)
{
    phrase place = place_of_site(s);
    if (!place.text[0])
        return phrase_of("%s, with no call stack", s->api);
    return s->function && strcmp(s->function, place.text) != 0
               ? phrase_of("%s in %.150s()", place.text, s->function)
               : place;
}

phrase span_phrase(const process_result *process)
{
    bool is_slowed =
        !process->fits_poorly && is_tracer_noticeable(process->span, process->untraced_span);
    return phrase_of("GPU work spanned %s%s", duration_text(process->span).text,
                     is_slowed ? " as traced" : "");
}

phrase steps_phrase(const process_result *process)
{
    const steps_result *steps = &process->steps;
    phrase median = {0};
    if (percent_of(llabs(steps->mean - steps->median), steps->mean) > UNEVEN_PERCENT)
        median = phrase_of(" (%s at the median)", duration_text(steps->median).text);
    bool is_slowed = !process->fits_poorly && is_tracer_noticeable(steps->mean, steps->untraced);
    phrase pace = phrase_of("took %s %s%s%s", duration_text(steps->mean).text,
                            median.text[0] ? "on average" : "each", is_slowed ? " as traced" : "",
                            median.text);
    if (steps_fill_the_span(process))
        return phrase_of("%" PRId64 " steps of the main loop %s", steps->count, pace.text);
    /* The verdict is then about the span, and does not give this figure. */
    if (is_slowed)
        pace = phrase_of("%s, or about %s without the tracer", pace.text,
                         duration_text(steps->untraced).text);
    return phrase_of("The loop around %s fills %d%% of the span. Its %" PRId64 " steps %s",
                     site_phrase(&steps->site).text,
                     percent_of(steps->mean * steps->count, process->span), steps->count,
                     pace.text);
}

phrase concurrency_phrase(const process_result *process)
{
    int64_t streams = 0, at_once = 0;
    nanos overlapped = 0;
    bool is_significant = false;
    EACH (on, process->devices) {
        streams += on->streams;
        at_once = MAX(at_once, on->most_streams_at_once);
        overlapped += on->overlapped;
        is_significant |= on->overlapped > significant_part(on->busy);
    }
    const char *where = process->devices.count > 1 ? " on a device" : "";
    if (at_once > 1)
        return phrase_of("Up to %" PRId64 " of %" PRId64 " streams ran at a time%s", at_once,
                         streams, where);
    if (is_significant)
        return phrase_of("Work overlapped within one stream, as a graph's branches do");
    if (streams <= 1)
        return phrase_of("All work was in one stream");
    /* A short stream can be overlapped for most of its time, and the device for next to none. */
    phrase except = phrase_of(", except for %s", duration_text(overlapped).text);
    return phrase_of("The %" PRId64 " streams took turns%s%s", streams, where,
                     overlapped ? except.text : "");
}

phrase calls_phrase(const finding_result *f)
{
    if (!strcmp(f->rule, "straggler"))
        return count_phrase(f->count, "late step", "late steps");
    if (!strcmp(f->rule, "exposed-communication"))
        return count_phrase(f->count, "collective", "collectives");
    return count_phrase(f->count, "call", "calls");
}

phrase severities_phrase(const int64_t counts[SEVERITY_ERROR + 1])
{
    phrase list = {0};
    for (severity level = SEVERITY_NOTE; level <= SEVERITY_ERROR; level++) {
        const char *joint = !list.text[0] ? "" : strstr(list.text, " and ") ? ", " : " and ";
        if (counts[level])
            list = phrase_of("%" PRId64 " %s%s%s%s", counts[level], severity_names[level],
                             counts[level] == 1 ? "" : "s", joint, list.text);
    }
    return list;
}

phrase via_phrase(const site_result *s)
{
    phrase path = {0};
    EACH (inner, s->via) {
        phrase place = {0};
        if (inner->file)
            place = phrase_of("%.60s:%" PRId64, base_name(inner->file), known_or_zero(inner->line));
        phrase name = inner->function ? phrase_of("%.60s()", inner->function) : (phrase){0};
        path = phrase_of("%s%s%s%s%s", path.text, path.text[0] ? " > " : "", name.text,
                         inner->file && inner->function ? " at " : "", place.text);
    }
    /* In a profile without stacks, the operator is the site itself. */
    if (s->operator_name && !(s->function && !strcmp(s->operator_name, s->function)))
        path = phrase_of("%s%s%s", path.text, path.text[0] ? " > " : "", s->operator_name);
    return path;
}

phrase one_off_phrase(const finding_result *f)
{
    if (known_or_zero(f->one_off) <= 0)
        return (phrase){0};
    phrase cost = phrase_of("costs %s once", duration_text(f->one_off).text);
    if (known_or_zero(f->added_gain) <= 0)
        return cost;
    nanos per_step = finding_per_step(f, f->added_gain);
    if (per_step > 0)
        return phrase_of("%s, and pays after %s", cost.text,
                         count_phrase((f->one_off - 1) / per_step + 1, "step", "steps").text);
    if (f->one_off <= f->added_gain)
        return phrase_of("%s, and pays within this run", cost.text);
    return phrase_of("%s, and pays only in a run %" PRId64 " times as long", cost.text,
                     (f->one_off - 1) / f->added_gain + 1);
}

phrase poor_fit_phrase(const process_result *process)
{
    if (!process->fits_poorly)
        return (phrase){0};
    nanos error = llabs(known_or_zero(process->replay_error));
    phrase reason = error > process->unexplained
                        ? phrase_of("its replay is %d%% off", percent_of(error, process->span))
                        : phrase_of("%d%% of the span is unexplained",
                                    percent_of(process->unexplained, process->span));
    return phrase_of("The model does not fit this run (%s), so it cannot tell what a change would "
                     "gain.",
                     reason.text);
}

phrase count_phrase(int64_t count, const char *one, const char *many)
{
    return phrase_of("%" PRId64 " %s", count, count == 1 ? one : many);
}

int percent_of(int64_t part, int64_t whole)
{
    if (whole <= 0)
        return 0;
    return (int)lround(MIN(100.0 * (double)known_or_zero(part) / (double)whole, LARGEST_PERCENT));
}
