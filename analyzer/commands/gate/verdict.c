/* What `cuwhy check` writes: its verdict as text, and as SARIF. */
#include "commands/gate/gate.h"

#include "formats/figure.h"
#include "formats/sarif.h"
#include "formats/text/finding.h"
#include "formats/text/layout.h"
#include "formats/wording.h"

/* Hundreds of small findings can fail by one joint gain, and two show what they are like. */
enum { MOST_MINOR_FAILURES = 2 };

static void write_failure(FILE *out, const gate *g, const gated_finding *gated)
{
    const char *program = finding_process(&g->run, gated->finding)->program;
    text_write_finding(out, &g->run, gated->finding);
    int64_t others = gated->finding->processes - 1;
    if (g->run.processes.count > 1 && program)
        text_line(out, "  in:   %s%s%s", program, others ? " and " : "",
                  others ? count_phrase(others, "more process", "more processes").text : "");
    if (gated->outgrown)
        text_paragraph(out, "  gate: ", "%s:%zu accepts %s like this, and the run has %zu",
                       gated->outgrown->path, gated->outgrown->line,
                       count_phrase((int64_t)gated->outgrown->allowed, "finding", "findings").text,
                       gated->outgrown->allowed + gated->outgrown->excess);
    else
        text_line(out, "  gate: %s", gated->chosen_because);
    fputc('\n', out);
}

static void write_stale_entry(FILE *out, const baseline_entry *entry)
{
    if (entry->accepted)
        text_line(out, "stale: %s:%zu: this %s entry needs only count=%zu", entry->path,
                  entry->line, entry->globs[FIELD_RULE], entry->accepted);
    else
        text_line(out, "stale: %s:%zu: no finding needs this %s entry", entry->path, entry->line,
                  entry->globs[FIELD_RULE]);
}

/* The tally stays last, where the tail of a CI log shows it. */
static void write_headline(FILE *out, const gate *g)
{
    int64_t counts[SEVERITY_ERROR + 1] = {0};
    EACH (gated, g->findings)
        counts[gated->finding->severity] += gate_fails_on(gated);
    phrase failing = severities_phrase(counts);
    bool has_remarks = g->remarks.count;
    EACH (entry, g->entries)
        has_remarks |= gate_entry_is_stale(g, entry);
    EACH (problem, g->problems)
        text_line(out, "failed: %s", *problem);
    if (failing.text[0]) {
        text_line(out, "failed: %s", failing.text);
        fputc('\n', out);
    } else if (has_remarks && !g->problems.count) {
        text_line(out, "passed: nothing fails the check");
    }
}

void gate_write_verdict(FILE *out, const gate *g)
{
    size_t accepted = 0;
    size_t minor = 0;
    write_headline(out, g);
    const gated_finding **gated_as = NEW_ARRAY(const gated_finding *, g->run.findings.count);
    EACH (gated, g->findings) {
        accepted += gated->accepted_by != NULL;
        gated_as[gated->finding - g->run.findings.items] = gated;
    }
    index_list order = findings_in_reading_order(&g->run);
    EACH (index, order) {
        const gated_finding *gated = gated_as[*index];
        if (!gated || !gate_fails_on(gated))
            continue;
        /* A baseline's user has to see each new line, however small. */
        bool is_minor =
            gated->finding->other_fixes && !gated->finding->shown && !g->policy.has_baseline;
        minor += is_minor;
        if (!is_minor || minor <= MOST_MINOR_FAILURES)
            write_failure(out, g, gated);
    }
    free(order.items);
    free(gated_as);
    if (minor > MOST_MINOR_FAILURES)
        text_line(
            out,
            "note: %zu more findings fail by the same joint gains; 'cuwhy report --all' shows each",
            minor - MOST_MINOR_FAILURES);
    /* A run that broke off says nothing about what it did not reach. */
    EACH (entry, g->entries)
        if (!g->problems.count && gate_entry_is_stale(g, entry))
            write_stale_entry(out, entry);
    EACH (remark, g->remarks)
        text_line(out, "note: %s", *remark);
    size_t failures = gate_count_failures(g);
    text_line(out, "check %s: %s in %s (%zu failing, %zu accepted, %zu not gated)",
              failures || g->problems.count ? "failed" : "passed",
              count_phrase((int64_t)g->findings.count, "finding", "findings").text,
              count_phrase((int64_t)g->run.processes.count, "trace", "traces").text, failures,
              accepted, g->findings.count - failures - accepted);
}

void gate_write_sarif(FILE *out, const gate *g)
{
    sarif_log log = {.run = &g->run,
                     .has_baseline = g->policy.has_baseline,
                     .problems = &g->problems,
                     .remarks = &g->remarks};
    EACH (gated, g->findings)
        if (gated->chosen_because)
            PUSH(log.findings, (sarif_finding){gated->finding, gated->accepted_by != NULL});
    sarif_write(out, &log);
    free(log.findings.items);
}
