/* The doctor's checks. Each prints its verdicts, and returns whether its part works. */
#ifndef CUWHY_CLI_DOCTOR_CHECKUP_H
#define CUWHY_CLI_DOCTOR_CHECKUP_H

#include "cli/doctor/capture.h"

#include <stdbool.h>

typedef enum { VERDICT_OK, VERDICT_WARNING, VERDICT_PROBLEM, VERDICT_UNTESTED } verdict;

/* Prints a verdict, with its remedy unless that is NULL. False for a problem or untested part. */
bool tell(verdict result, const char *part, const char *remedy, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

captured run_probe(const char *name);

bool check_driver(void);
bool check_preloading(const char *scratch); /* leaves the library in LD_PRELOAD */
bool check_cupti(const char *scratch, bool can_trace);
bool check_output(void);

#endif
