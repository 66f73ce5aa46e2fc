#include "result/job/findings.h"

#include "common/map.h"
#include "common/text.h"
#include "result/text.h"

site_result site_in_role(site_result s, site_role role)
{
    s.role = role;
    return s;
}

bool is_same_place(const site_result *a, const site_result *b)
{
    return place_of_site(a).text[0] && !strcmp(place_of_site(a).text, place_of_site(b).text);
}

/* The span ends with the last step's GPU work, which may be well before the end of that step. */
static double steps_in_span(const process_result *process)
{
    const steps_result *steps = &process->steps;
    double fit = (double)known_or_zero(process->span) / (double)MAX(1, steps->mean);
    return MAX(1, MIN((double)steps->count, fit));
}

finding_result job_finding(const member *who, const char *rule_name, site_list sites,
                           rank_list ranks)
{
    process_result *process = who->process;
    const site_result *at = sites.items;
    /* Like other ids, it stays the same when lines shift or another rank is at fault. */
    uint64_t identity =
        hash_text(hash_text(0, at->file ? base_name(at->file) : NULL), at->function);
    finding_result f = {.id = result_keep_text(&process->memory, finding_id(rule_name, identity)),
                        .rule = rule_name,
                        .grouping = BY_SITE,

                        .confidence = CONFIDENCE_OBSERVED,
                        .baseline_format = 2,
                        .shown = true,
                        .count = 1,
                        .gain = NO_TIME,
                        .joint_gain = NO_TIME,
                        .added_gain = NO_TIME,
                        .gain_per_step = NO_TIME,
                        .one_off = NO_TIME,
                        .step_share = process->steps.count ? 1 / steps_in_span(process) : 0,
                        .span = known_or_zero(process->span),
                        .process = who->index,
                        .index = process->findings.count,
                        .grouped_at = *at,
                        .place_hash = (uint16_t)hash_text(0, place_of_site(at).text)};
    KEEP_LIST(&process->memory, f.sites, sites);
    KEEP_LIST(&process->memory, f.ranks, ranks);
    return f;
}

void job_finding_add(const member *who, finding_result f)
{
    VECTOR(finding_result) all = {0};
    EACH (known, who->process->findings)
        PUSH(all, *known);
    PUSH(all, f);
    KEEP_LIST(&who->process->memory, who->process->findings, all);
}

nanos over_all_steps(const member *who, nanos per_step)
{
    double steps = steps_in_span(who->process);
    /* Steps that are much longer than the rest say nothing about those. */
    if (who->process->steps.count && !are_alike_steps(who->process->steps.mean, who->step) &&
        who->step > who->process->steps.mean)
        steps = MIN(steps, who->end_step - who->first_step);
    return (nanos)MIN((double)per_step * steps, (double)known_or_zero(who->process->span));
}
