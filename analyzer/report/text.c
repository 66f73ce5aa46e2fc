/* The text report: the verdict, the findings, and what the report rests on. */
#include "report/layout.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_STREAM_ROWS = 8, MOST_PROCESSES = 8, MOST_FAILURES = 10 };

static phrase concurrency_phrase(const json_t *process)
{
    int64_t streams = 0;
    int64_t at_once = 0;
    bool overlapped = false;
    const json_t *devices = json_object_get(process, "devices");
    EACH_JSON (on, devices) {
        streams += number_of(on, "streams");
        at_once = MAX(at_once, number_of(on, "most_streams_at_once"));
        overlapped |= number_of(on, "overlapped_ns") > number_of(on, "busy_ns") / 50;
    }
    if (at_once == 1 && overlapped)
        return phrase_of("and overlapped within one stream, as a graph's branches do");
    if (streams == 1)
        return phrase_of("all in one stream");
    return phrase_of("and at most %" PRId64 " of %" PRId64 " streams ran at a time%s", at_once,
                     streams, json_array_size(devices) > 1 ? " on a device" : "");
}

static phrase outlook_sentence(const json_t *process, int64_t warnings)
{
    nanos gain = time_of(process, "total_gain_ns");
    nanos span = number_of(process, "span_ns");
    nanos untraced = number_of(process, "untraced_span_ns");
    if (gain == NO_TIME || gain < span / 50)
        return phrase_of(
            "%s", warnings || gain == NO_TIME ? "" : " No change to the streams would gain 2%.");
    phrase without_tracer = {0};
    if (span - untraced > span / 20)
        without_tracer = phrase_of(" Without the tracer: about %s.", duration_text(untraced).text);
    return phrase_of("%s With %s: about %s.", without_tracer.text,
                     !warnings       ? "every note's small fix"
                     : warnings == 1 ? "the fix below"
                                     : "the fixes below",
                     duration_text(MAX(0, untraced - gain)).text);
}

static phrase padded_time(nanos time)
{
    short_text text = duration_text(time);
    return phrase_of("%*s%s", MAX(0, 7 - text_width(text.text)), "", text.text);
}

static void write_overlap(FILE *out, const json_t *process, const json_t *on)
{
    phrase name = json_is_integer(json_object_get(on, "device"))
                      ? phrase_of("device %" PRId64, number_of(on, "device"))
                      : phrase_of("device ?");
    nanos busy = number_of(on, "busy_ns");
    print_line(out, "  %-14s busy %s, %3d%% of it overlapped  %s", name.text,
               padded_time(busy).text, percent(number_of(on, "overlapped_ns"), busy),
               text_of(on, "name") ? text_of(on, "name") : "");
    int64_t rows = 0;
    EACH_JSON (s, json_object_get(process, "streams")) {
        busy = number_of(s, "busy_ns");
        if (!busy || !json_equal(json_object_get(s, "device"), json_object_get(on, "device")) ||
            number_of(on, "streams") == 1 || rows++ >= MOST_STREAM_ROWS)
            continue;
        name = strcmp(text_of(s, "kind"), "legacy")
                   ? phrase_of("stream %" PRId64, number_of(s, "stream"))
                   : phrase_of("default");
        print_line(out, "    %-12s busy %s, %3d%% of it overlapped  %s, %s", name.text,
                   padded_time(busy).text, percent(number_of(s, "overlapped_ns"), busy),
                   counted(number_of(s, "kernels"), "kernel", "kernels").text,
                   counted(number_of(s, "copies"), "copy", "copies").text);
    }
    if (rows > MOST_STREAM_ROWS)
        print_line(out, "    and %" PRId64 " more: --streams lists them all",
                   rows - MOST_STREAM_ROWS);
}

static void write_verdict(FILE *out, const json_t *process, int64_t warnings, bool detailed,
                          bool all)
{
    nanos span = time_of(process, "span_ns");
    if (text_of(process, "scope"))
        print_paragraph(out, "", "Looking at %s.", text_of(process, "scope"));
    if (span == NO_TIME && text_of(process, "scope") &&
        number_of(process, "kernels") + number_of(process, "copies") > 0) {
        print_line(out, "No GPU work was issued in that part of the run.");
    } else if (span == NO_TIME) {
        print_line(out, "%s recorded, and no GPU times.",
                   counted(number_of(process, "calls"), "CUDA call was", "CUDA calls were").text);
    } else {
        nanos inferred = number_of(process, "inferred_ns");
        print_paragraph(out, "", "GPU work spanned %s, %s.%s", duration_text(span).text,
                        concurrency_phrase(process).text, outlook_sentence(process, warnings).text);
        print_paragraph(
            out, "",
            "The GPU worked for %s%s, idled %s on CUDA's waits and latency, and %s on host work.",
            duration_text(number_of(process, "gpu_work_ns")).text,
            inferred ? phrase_of(" (%s of it inferred)", duration_text(inferred).text).text : "",
            duration_text(number_of(process, "wait_ns")).text,
            duration_text(number_of(process, "host_work_ns")).text);
        EACH_JSON (on, detailed ? json_object_get(process, "devices") : NULL)
            write_overlap(out, process, on);
    }
    EACH_JSON (caveat, json_object_get(process, "caveats"))
        print_paragraph(out, "note: ", "%s", json_string_value(caveat));
    EACH_JSON (failed, json_object_get(process, "failed_calls")) {
        if (failed_index == MOST_FAILURES && !all) {
            print_line(out, "failed: and more, which --all shows");
            break;
        }
        const char *name = text_of(failed, "name");
        print_line(out, "failed: %s returned %" PRId64 "%s%s%s at %s, %s", text_of(failed, "api"),
                   number_of(failed, "result"), name ? " (" : "", name ? name : "", name ? ")" : "",
                   site_phrase(json_object_get(failed, "site")).text,
                   counted(number_of(failed, "count"), "time", "times").text);
    }
}

static void write_footing(FILE *out, const json_t *process)
{
    nanos span = number_of(process, "span_ns");
    const json_t *path = json_object_get(process, "critical_path");
    if (time_of(process, "replay_error_ns") == NO_TIME || span <= 0)
        return;
    print_paragraph(
        out, "",
        "Critical path: %d%% kernels, %d%% copies, %d%% CUDA calls, %d%% latency and %d%% host "
        "work, through %s.",
        percent(number_of(path, "kernel_ns"), span), percent(number_of(path, "copy_ns"), span),
        percent(number_of(path, "call_ns"), span), percent(number_of(path, "latency_ns"), span),
        percent(number_of(path, "host_work_ns"), span),
        counted(number_of(path, "host_waits"), "host wait", "host waits").text);
    print_paragraph(out, "",
                    "Gains come from a replay that, unedited, is %.1f%% off this run; %.1f%% of "
                    "the span is unexplained.",
                    100.0 * (double)llabs(number_of(process, "replay_error_ns")) / (double)span,
                    100.0 * (double)number_of(process, "unexplained_ns") / (double)span);
}

static void write_processes(FILE *out, const json_t *processes, int64_t warnings,
                            const report_options *options)
{
    size_t count = json_array_size(processes);
    size_t left_out = 0;
    EACH_JSON (process, processes) {
        if (process_index >= MOST_PROCESSES && !options->all && !options->streams &&
            flag_of(process, "complete")) {
            left_out++;
            continue;
        }
        if (count > 1)
            print_line(out, "== %s: process %" PRId64 "%s ==", text_of(process, "path"),
                       number_of(process, "pid"),
                       json_is_integer(json_object_get(process, "rank"))
                           ? phrase_of(", rank %" PRId64, number_of(process, "rank")).text
                           : "");
        write_verdict(out, process, warnings, count == 1 || options->all, options->all);
        if (options->streams)
            write_text_streams(out, process);
        fputc('\n', out);
    }
    if (left_out)
        fprintf(out, "And %zu more processes: --all shows each.\n\n", left_out);
}

enum { WRONG_RESULTS, WARNINGS, NOTES, SECTIONS };

/* The ranking puts whatever has no gain last, which would bury a possible race among the notes. */
static int section_of(const json_t *item)
{
    int64_t level = number_of(item, "_severity");
    if (level == SEVERITY_WARNING)
        return WARNINGS;
    bool may_be_wrong =
        flag_of(item, "shown") && flag_of(item, "_explains") && time_of(item, "gain_ns") == NO_TIME;
    return level == SEVERITY_ERROR || may_be_wrong ? WRONG_RESULTS : NOTES;
}

/* Streams that one loop feeds each have their own finding, on the same line. The first stands for
 * the others, which are counted in its "_alike". */
static void fold_alike(const json_t *findings)
{
    json_t *first_at = json_object();
    EACH_JSON (item, findings) {
        if (!flag_of(item, "shown") || !text_of(item, "_stream"))
            continue;
        const json_t *cause = cause_of(item);
        char *key = format_string("%s %s %s", text_of(item, "rule"), text_of(item, "severity"),
                                  site_phrase(cause).text);
        json_t *first = json_object_get(first_at, key);
        if (first) {
            json_object_set_new(first, "_alike", json_integer(number_of(first, "_alike") + 1));
            json_object_set_new(item, "_folded", json_true());
        } else {
            json_object_set_nocheck(first_at, key, item);
        }
        free(key);
    }
    json_decref(first_at);
}

void write_text_report(FILE *out, const json_t *report, const report_options *options)
{
    const json_t *processes = json_object_get(report, "traces");
    const json_t *findings = json_object_get(report, "findings");
    int64_t warnings = 0;
    int64_t errors = 0;
    int64_t hidden = 0;
    int64_t spoken_for = 0;
    bool lacks_lines = false;
    if (!options->all)
        fold_alike(findings);
    EACH_JSON (item, findings) {
        warnings += number_of(item, "_severity") == SEVERITY_WARNING;
        errors += number_of(item, "_severity") == SEVERITY_ERROR;
    }
    write_processes(out, processes, warnings, options);
    for (int section = 0; section < SECTIONS; section++) {
        EACH_JSON (item, findings) {
            if (section_of(item) != section || flag_of(item, "_folded"))
                continue;
            if (!options->all && !flag_of(item, "shown")) {
                ++*(section == WARNINGS ? &spoken_for : &hidden);
                continue;
            }
            const json_t *cause = cause_of(item);
            lacks_lines |= number_of(cause, "offset") && !text_of(cause, "file");
            write_text_finding(out, report, item);
            fputc('\n', out);
        }
    }
    if (spoken_for)
        print_line(out, "%s in the joint gains above: --all shows each.",
                   counted(spoken_for, "more warning shares", "more warnings share").text);
    if (lacks_lines)
        print_line(out, "Some sites have no source line. Build with -g, which does not slow the "
                        "code, to get them.");
    if (json_array_size(processes) == 1)
        write_footing(out, json_array_get(processes, 0));
    phrase tally = phrase_of("%s", warnings || errors ? "" : "No warnings.   ");
    if (hidden)
        tally = phrase_of("%s hidden (harmless in this run): --all shows %s.   ",
                          counted(hidden, "note", "notes").text, hidden == 1 ? "it" : "them");
    if (json_array_size(processes) == 1)
        print_line(out, "%sTrace: %s", tally.text, text_of(json_array_get(processes, 0), "path"));
    else
        print_line(out, "%s%zu traces.", tally.text, json_array_size(processes));
}
