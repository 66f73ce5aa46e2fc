#include "result/result.h"

#include "rules/catalog.h"

#include <inttypes.h>

enum { ID_BITS = 40 };

const char *const site_role_names[] = {SITE_ROLES(CUWHY_NAME)};
const char *const wait_kind_names[] = {WAIT_KINDS(CUWHY_NAME)};
const char *const edge_kind_names[] = {EDGE_KINDS(CUWHY_NAME)};

const char *const severity_names[] = {
    [SEVERITY_NOTE] = "note", [SEVERITY_WARNING] = "warning", [SEVERITY_ERROR] = "error"};
const char *const confidence_names[] = {[CONFIDENCE_OBSERVED] = "observed",
                                        [CONFIDENCE_PROVEN] = "proven",
                                        [CONFIDENCE_INFERRED] = "inferred"};

void run_result_free(run_result *run)
{
    EACH (process, run->processes) {
        arena memory = process->memory;
        arena_free(&memory);
    }
    arena_free(&run->memory);
    *run = (run_result){0};
}

int64_t findings_count(finding_results findings, severity level)
{
    int64_t count = 0;
    EACH (f, findings)
        count += f->severity == level;
    return count;
}

char *finding_id(const char *rule_name, uint64_t identity)
{
    return format_string("%s-%010" PRIx64, rule_name, identity >> (64 - ID_BITS));
}

const site_result *finding_site(const finding_result *f, site_role role)
{
    EACH (s, f->sites)
        if (s->role == role)
            return s;
    return NULL;
}

const job_result *job_of_process(const run_result *run, const process_result *process)
{
    EACH (job, run->jobs)
        EACH (rank, job->ranks)
            if (&run->processes.items[rank->process] == process)
                return job;
    return NULL;
}

bool finding_is_about_results(const finding_result *f)
{
    if (f->severity != SEVERITY_NOTE || !f->shown)
        return f->severity == SEVERITY_ERROR;
    const rule *its = rule_named(f->rule);
    return its && its->purpose == RULE_FINDS_FAULT;
}
