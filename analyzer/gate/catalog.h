/* The rules, by name. */
#ifndef CUWHY_GATE_CATALOG_H
#define CUWHY_GATE_CATALOG_H

#include "rules/rule.h"

extern const rule *const rule_catalog[]; /* ends with NULL */

const rule *rule_named(const char *name); /* or NULL */
bool glob_names_a_rule(const char *glob);

/* Whether a finding of this kind can come and go with the load on the machine. */
bool depends_on_timing(const char *rule_name, severity level);

/* A new string: the rules whose names resemble this one, or where to find them all. */
char *rule_suggestion(const char *name);

#endif
