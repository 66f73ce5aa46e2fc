/* What `cuwhy check` prints. */
#include "gate/gate.h"

#include "report/layout.h"

enum { MOST_MINOR_FAILURES = 2 };

static void write_failure(FILE *out, const gate *g, const hazard *h)
{
    const char *program =
        text_of(json_array_get(json_object_get(h->report, "traces"), 0), "program");
    write_text_finding(out, h->report, h->finding);
    if (g->traces > 1 && program)
        print_line(out, "  in:   %s", program);
    if (h->outgrown)
        print_paragraph(out, "  gate: ", "%s:%zu accepts %s like this, and the run has %zu",
                        h->outgrown->path, h->outgrown->line,
                        counted((int64_t)h->outgrown->allowed, "finding", "findings").text,
                        h->outgrown->allowed + h->outgrown->excess);
    else
        print_line(out, "  gate: %s", h->chosen_because);
    fputc('\n', out);
}

static void write_stale_entry(FILE *out, const baseline_entry *entry)
{
    if (entry->accepted)
        print_line(out, "stale: %s:%zu: this %s entry needs only count=%zu", entry->path,
                   entry->line, entry->globs[FIELD_RULE], entry->accepted);
    else
        print_line(out, "stale: %s:%zu: no finding needs this %s entry", entry->path, entry->line,
                   entry->globs[FIELD_RULE]);
}

void write_verdict(FILE *out, const gate *g)
{
    size_t accepted = 0;
    size_t minor = 0;
    EACH (h, g->hazards) {
        accepted += h->accepted_by != NULL;
        if (!is_failure(h))
            continue;
        /* A baseline's user has to see each new line, however small. */
        bool is_minor = number_of(h->finding, "_companions") && !flag_of(h->finding, "shown") &&
                        !g->policy.has_baseline;
        minor += is_minor;
        if (!is_minor || minor <= MOST_MINOR_FAILURES)
            write_failure(out, g, h);
    }
    if (minor > MOST_MINOR_FAILURES)
        print_line(
            out,
            "note: %zu more findings fail by the same joint gains; 'cuwhy report --all' shows each",
            minor - MOST_MINOR_FAILURES);
    /* A run that broke off says nothing about what it did not reach. */
    EACH (entry, g->entries)
        if (!g->problems.count && is_stale(g, entry))
            write_stale_entry(out, entry);
    EACH (remark, g->remarks)
        print_line(out, "note: %s", *remark);
    EACH (problem, g->problems)
        print_line(out, "failed: %s", *problem);
    size_t failures = count_failures(g);
    print_line(out, "check %s: %s in %s (%zu failing, %zu accepted, %zu not gated)",
               failures || g->problems.count ? "failed" : "passed",
               counted((int64_t)g->hazards.count, "finding", "findings").text,
               counted((int64_t)g->traces, "trace", "traces").text, failures, accepted,
               g->hazards.count - failures - accepted);
}
