/* It has no `match`, since it judges ranks against each other: see result/job/stragglers.c. */
#include "rules/rule.h"

const rule straggler_rule = {.name = "straggler", .depends_on_timing = TIMING_ALWAYS};
