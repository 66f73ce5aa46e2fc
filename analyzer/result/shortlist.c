#include "result/shortlist.h"

#include "common/map.h"
#include "result/ranking.h"

/* People act on the first few findings, and the rest change once those are fixed. */
enum { MOST_LISTED = 5 };

uint64_t shortlist_place(const finding_result *f)
{
    if (!f->stream)
        return hash_text(0, f->id);
    const site_result *cause = finding_cause(f);
    uint64_t place = hash_text(hash_text(f->severity, f->rule), cause->file);
    return hash_mix(place, (uint64_t)(cause->file ? cause->line : cause->offset));
}

void shortlist_mark(finding_result *findings, size_t count)
{
    index_list order = ranking_select((finding_results){findings, count}, false, ranking_by_worth);
    map listed = {0};
    EACH (index, order) {
        finding_result *f = &findings[*index];
        if (finding_is_about_results(f) || map_get(&listed, shortlist_place(f)))
            continue;
        f->crowded_out = listed.count == MOST_LISTED;
        if (!f->crowded_out)
            map_put(&listed, shortlist_place(f), true);
    }
    map_free(&listed);
    free(order.items);
}

bool shortlist_goes_by_steps(const run_result *run)
{
    EACH (f, run->findings)
        if (f->severity == SEVERITY_WARNING && f->shown && !f->crowded_out &&
            !finding_falls_in_steps(finding_process(run, f), f))
            return false;
    EACH (process, run->processes)
        if (has_main_loop(process))
            return true;
    return false;
}
