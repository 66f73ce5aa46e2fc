#include "cli/command.h"
#include "cli/complain.h"
#include "gate/catalog.h"
#include "gate/manual.h"
#include "report/layout.h"

static void list_rules(void)
{
    for (const rule *const *each = rule_catalog; *each; each++) {
        char *summary = rule_summary((*each)->name);
        print_paragraph(stdout, phrase_of("%-17s ", (*each)->name).text, "%s", summary);
        free(summary);
    }
}

static int execute(char **names, size_t count)
{
    if (count > 1) {
        complain("explain takes one rule; see 'cuwhy explain --help'");
        return STATUS_BAD_INPUT;
    }
    if (!count) {
        list_rules();
        return STATUS_DONE;
    }
    bool known = rule_named(names[0]);
    char *text = known ? rule_section(names[0]) : rule_suggestion(names[0]);
    if (known)
        printf("## %s\n\n%s\n", names[0], text);
    else
        complain("unknown rule %s; %s", names[0], text);
    free(text);
    return known ? STATUS_DONE : STATUS_BAD_INPUT;
}

const command explain_command = {
    .name = "explain",
    .operands = "[RULE]",
    .summary = "describe a rule and its fix",
    .description = "Prints the manual's section on RULE, the name in a finding's brackets.\n"
                   "With no RULE, lists the rules.\n",
    .examples = "  cuwhy explain\n"
                "  cuwhy explain pageable-copy\n",
    .execute = execute,
};
