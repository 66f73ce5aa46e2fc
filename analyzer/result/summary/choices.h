/* The options that a summary was made with, which can no longer be changed. */
#ifndef CUWHY_RESULT_SUMMARY_CHOICES_H
#define CUWHY_RESULT_SUMMARY_CHOICES_H

#include "result/analyse.h"

/* Each is spelt as on a command line, and is empty if no such option was given. */
typedef struct {
    char *scope, *border, *rows;
} summary_choices;

summary_choices summary_choices_of(const analysis_options *options);
void summary_choices_free(summary_choices *choices);

/* NULL if a summary with these choices and this result answers what the options ask; else a new
 * string that says why not. Asking for nothing accepts any choice. */
char *summary_choices_conflict(const summary_choices *made, const process_result *process,
                               const analysis_options *options);

#endif
