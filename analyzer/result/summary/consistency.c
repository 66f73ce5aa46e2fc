#include "result/summary/consistency.h"

#include "trace/limits.h"

static const char *contradiction_in_times(const process_result *process)
{
    const nanos parts[] = {process->gpu_work, process->inferred, process->waits, process->host_work,
                           process->unexplained};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if ((parts[i] == NO_TIME) != (process->span == NO_TIME))
            return "only some of the span and its parts are known";
    if ((process->kernels == NO_NUMBER) != (process->copies == NO_NUMBER))
        return "only one of the counts of kernels and copies is known";
    if ((double)process->steps.mean * (double)process->steps.count > (double)TOTAL_TIME_LIMIT)
        return "its steps last for years";
    return NULL;
}

static const char *contradiction_in_finding(const finding_result *f)
{
    /* A rule's name is printed as it is. */
    if (!*f->rule || f->rule[strspn(f->rule, "abcdefghijklmnopqrstuvwxyz0123456789-")])
        return "a finding's rule has an impossible name";
    return f->sites.count ? NULL : "a finding has no site";
}

static const char *contradiction_in_course(const course *c)
{
    EACH (stop, c->stops)
        if (stop->end < stop->start || stop->step + 1 == c->steps.count)
            return "a stop ends before it starts, or lies after the last step";
    EACH (effort, c->efforts)
        if (effort->step + 1 == c->steps.count)
            return "an effort lies after the last step";
    EACH (wait, c->waits)
        if (wait->end < wait->start)
            return "a wait ends before it starts";
    for (size_t i = 1; i < c->efforts.count; i++)
        if (c->efforts.items[i].link < c->efforts.items[i - 1].link)
            return "its efforts are not in the order of their links";
    for (size_t i = 1; i < c->steps.count; i++)
        if (c->steps.items[i] < c->steps.items[i - 1])
            return "its steps are out of order";
    return NULL;
}

const char *summary_contradiction(const process_result *process)
{
    const char *found = contradiction_in_times(process);
    EACH (f, process->findings)
        found = found ? found : contradiction_in_finding(f);
    return found ? found : contradiction_in_course(&process->course);
}
