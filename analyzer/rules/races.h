/* The pairs of calls that touch the same memory with nothing ordering them, and the waits on
 * events that had no record. */
#ifndef CUWHY_RULES_RACES_H
#define CUWHY_RULES_RACES_H

#include "model/model.h"

typedef enum {
    RACE_NONE,
    RACE_QUIET,     /* two kernels, or a pointer that may be no pointer */
    RACE_IF_UNUSED, /* an upload, unless a kernel that follows it uses the allocation */
    RACE_POSSIBLE,
    RACE_CERTAIN
} race_level;

/* One call's use of memory. */
typedef struct {
    memory_access access; /* for a stream-ordered allocation or free, the whole of it */
    uint32_t call;
    bool may_write;
    bool doubtful; /* a pointer that may be stale, or the end of a range */
    bool in_graph; /* as captured; the graph may have been updated since */
} memory_use;

typedef struct {
    memory_use earlier, later;
    uint32_t cause; /* the later call, or the upload */
    race_level level;
} race;

typedef struct {
    VECTOR(race) races; /* one for each pair of lines and streams */
    uint8_t *level;     /* by call: the worst that it is the cause of; NULL if nothing is known */
    uint32_t
        *early_wait; /* by call: for a wait with no record, the record that came later, or itself */
} ordering_faults;

void find_ordering_faults(ordering_faults *faults, const model *m);
void ordering_faults_free(ordering_faults *faults);

#endif
