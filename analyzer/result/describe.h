/* The steps that turn one process's analysis into its result. Each fills in its part of `process`,
 * with memory from that process's arena. */
#ifndef CUWHY_RESULT_DESCRIBE_H
#define CUWHY_RESULT_DESCRIBE_H

#include "predict/analysis.h"
#include "result/analyse.h"

/* Calls the others. `index` is the process's place in its run. */
void process_describe(process_result *process, const analysis *a, const char *path, size_t index,
                      const result_request *request);

/* What the trace lacks, and the caveats that say so. */
void coverage_describe(process_result *process, const trace *t, uint64_t collectives,
                       nanos collective_time);
void failures_describe(process_result *process, const model *m, const code_border *border);
void steps_describe(process_result *process, const model *m); /* after the times */
/* From the start of the steps' GPU work to its end: in the replay or, without one, as recorded. */
nanos steps_extent(const trace *t, const replay *r);
void top_kernels_describe(process_result *process, const model *m);
void streams_describe(process_result *process, const model *m, const usage *used);
void findings_describe(process_result *process, const analysis *a, size_t index,
                       bool with_pictures);
void worth_describe(process_result *process, const live_process *live); /* after those */
void course_describe(process_result *process, const analysis *a);       /* last */

/* Whether the trace is abridged, and has collectives that are numbered by counting from the start.
 */
bool loses_count_of_collectives(const trace *t);

picture picture_draw(arena *memory, const model *m, const excerpt *fixed);

/* Of a call; an empty site if that is 0. */
site_result site_describe(arena *memory, const model *m, site_role role, uint32_t index);
/* Where the call entered a library from the user's code; an empty site if it did not. */
site_result site_describe_library(arena *memory, const model *m, uint32_t index);
/* Where a sample with this stack was, in the pause before the call. */
site_result site_describe_sample(arena *memory, const model *m, site_role role, uint32_t index,
                                 uint32_t stack);

#endif
