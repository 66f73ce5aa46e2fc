/* What the findings about a whole job share. Each belongs to the process of one member. */
#ifndef CUWHY_RESULT_JOB_FINDINGS_H
#define CUWHY_RESULT_JOB_FINDINGS_H

#include "result/job/job.h"

typedef VECTOR(int64_t) rank_list;
typedef VECTOR(site_result) site_list;

/* With no gains. It takes over the lists; the first site is the cause. */
finding_result job_finding(const member *who, const char *rule_name, site_list sites,
                           rank_list ranks);
void job_finding_add(const member *who, finding_result f);

/* For changes to a process's own findings, which nothing has read yet. */
static inline finding_result *findings_to_change(const member *who)
{
    return (finding_result *)who->process->findings.items;
}

/* What a gain in each step comes to over the rank's whole run. */
nanos over_all_steps(const member *who, nanos per_step);

site_result site_in_role(site_result s, site_role role);
bool is_same_place(const site_result *a, const site_result *b);

#endif
