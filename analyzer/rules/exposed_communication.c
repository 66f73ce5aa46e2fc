/* It has no `match`, since only a whole job shows what is transfer: see result/job/exposed.c. */
#include "rules/rule.h"

const rule exposed_communication_rule = {
    .name = "exposed-communication", .purpose = RULE_EXPLAINS, .depends_on_timing = TIMING_ALWAYS};
