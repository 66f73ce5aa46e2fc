#include "formats/text/process.h"

#include "formats/text/layout.h"
#include "formats/wording.h"

#include <inttypes.h>

/* Longer lists would push the findings off the first screen. */
enum { MOST_STREAM_ROWS = 8, MOST_FAILURES = 10 };

static phrase busy_phrase(nanos busy, nanos overlapped)
{
    short_text time = duration_text(busy);
    return phrase_of("busy %*s%s, %3d%% of it overlapped",
                     MAX(0, TIME_WIDTH - text_width(time.text)), "", time.text,
                     percent_of(overlapped, busy));
}

static void write_device(FILE *out, const process_result *process, const device_result *on)
{
    phrase name = on->ordinal == NO_NUMBER ? phrase_of("device ?")
                                           : phrase_of("device %" PRId64, on->ordinal);
    text_line(out, "  %-14s %s  %s", name.text, busy_phrase(on->busy, on->overlapped).text,
              on->name ? on->name : "");
    if (on->streams == 1)
        return;
    int64_t rows = 0;
    EACH (s, process->streams) {
        if (!known_or_zero(s->busy) || s->device != on->ordinal || rows++ >= MOST_STREAM_ROWS)
            continue;
        name = s->kind == STREAM_LEGACY ? phrase_of("default")
                                        : phrase_of("stream %" PRId64, known_or_zero(s->id));
        text_line(out, "    %-12s %s  %s, %s", name.text, busy_phrase(s->busy, s->overlapped).text,
                  count_phrase(s->kernels, "kernel", "kernels").text,
                  count_phrase(s->copies, "copy", "copies").text);
    }
    if (rows > MOST_STREAM_ROWS)
        text_line(out, "    and %" PRId64 " more: --streams lists them all",
                  rows - MOST_STREAM_ROWS);
}

void text_write_overlap(FILE *out, const process_result *process, bool with_devices)
{
    phrase span = {0}, inferred = {0}, other = {0};
    if (has_main_loop(process))
        span = phrase_of("%s. ", span_phrase(process).text);
    if (process->inferred)
        inferred =
            phrase_of(" Of the GPU's work, %s is inferred.", duration_text(process->inferred).text);
    if (process->other_work)
        other = phrase_of(" The GPU also spent %s on other work than this part's.",
                          duration_text(process->other_work).text);
    text_paragraph(out, "", "%s%s.%s%s", span.text, concurrency_phrase(process).text, inferred.text,
                   other.text);
    if (with_devices)
        EACH (on, process->devices)
            write_device(out, process, on);
}

static void write_failures(FILE *out, const process_result *process, bool all)
{
    size_t listed = 0;
    EACH (failure, process->failures) {
        if (!all && (failure->expected || ++listed > MOST_FAILURES))
            continue;
        text_line(out, "failed: %s returned %d%s at %s, %s", failure->site.api, failure->code,
                  failure->name ? phrase_of(" (%s)", failure->name).text : "",
                  site_phrase(&failure->site).text,
                  count_phrase(failure->count, "time", "times").text);
    }
    if (listed > MOST_FAILURES)
        text_line(out, "failed: and more, which --all shows");
}

void text_write_caveats(FILE *out, const process_result *process, bool all)
{
    write_failures(out, process, all);
    if (process->span == NO_TIME && !(process->scope && MAX(process->kernels, process->copies) > 0))
        text_line(out, "%s recorded.",
                  count_phrase(process->calls, "CUDA call was", "CUDA calls were").text);
    if (process->scope)
        text_paragraph(out, "", "Looking at %s.", process->scope);
    EACH (caveat, process->caveats)
        text_paragraph(out, "note: ", "%s", *caveat);
}

void text_write_basis(FILE *out, const process_result *process)
{
    nanos span = process->span;
    const critical_path *path = &process->critical_path;
    if (process->replay_error == NO_TIME || span <= 0)
        return;
    text_paragraph(
        out, "",
        "Critical path: %d%% kernels, %d%% copies, %d%% CUDA calls, %d%% latency and %d%% host "
        "work, through %s.",
        percent_of(path->kernels, span), percent_of(path->copies, span),
        percent_of(path->calls, span), percent_of(path->latency, span),
        percent_of(path->host_work, span),
        count_phrase((int64_t)path->host_waits, "host wait", "host waits").text);
    text_paragraph(out, "",
                   "Gains come from a replay that, unedited, is %.1f%% off this run; %.1f%% of "
                   "the span is unexplained.%s",
                   100.0 * (double)llabs(process->replay_error) / (double)span,
                   100.0 * (double)process->unexplained / (double)span,
                   process->fits_poorly ? " That is too much for the model to be trusted." : "");
}
