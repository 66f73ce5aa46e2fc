/* What `cuwhy try` needs of a run, beside its result: each finding's fix, and for each race the two
 * plans that force its orders. */
#ifndef CUWHY_RESULT_FIXES_RUN_FIXES_H
#define CUWHY_RESULT_FIXES_RUN_FIXES_H

#include "result/analyse.h"
#include "result/fixes/fix.h"

typedef struct {
    const char *obstacle; /* why it cannot be tried; else NULL */
    fix remedy;
    bool is_race;
    fix in_order, reversed; /* for a race: as issued, and the other way round */
    bool has_one_thread;    /* on both sides, so that its wait holds back the other side */
    nanos added_delay;      /* at most, to a run that is reversed */
} finding_fix;

typedef struct {
    arena memory;             /* owns the strings */
    VECTOR(finding_fix) of;   /* by finding */
    fix kernels;              /* only arguments, and the files that they rest on */
    place_list modules;       /* those in the traces' stacks */
    uint64_t download_bytes;  /* of the process that has most */
    nanos gain_of_all;        /* of the warnings that can be tried; or NO_TIME */
    bool has_several_streams; /* in one process */
} run_fixes;

/* As analyse_run. After a failure both are empty. */
bool analyse_run_with_fixes(run_result *run, run_fixes *fixes, const source_list *sources,
                            const result_request *asked);
void run_fixes_free(run_fixes *fixes);

#endif
