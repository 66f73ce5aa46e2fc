/* Which of two findings matters more. */
#ifndef CUWHY_RESULT_RANKING_H
#define CUWHY_RESULT_RANKING_H

#include "result/result.h"

/* An order is negative if `a` comes first, and 0 for a tie. */
typedef int finding_order(const finding_result *a, const finding_result *b);

/* The order of a run's findings: errors, and then the most that a fix would gain alone in any
 * process, whatever its severity. */
finding_order ranking_for_report;

/* The severest first, then by the gain with other fixes. It decides which process's finding stands
 * for all, and which findings get the detail that a page has room for. */
finding_order ranking_by_importance;

/* The severest first, then by what the fix itself adds. It decides which findings a report lists.
 */
finding_order ranking_by_worth;

/* The severest first, then by the gain alone, as the tracks of an export are. */
finding_order ranking_for_export;

/* A new list: the indexes of the findings that are shown, or of all, in that order. */
index_list ranking_select(finding_results findings, bool all, finding_order *order);

#endif
