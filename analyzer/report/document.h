/* An analysis as a JSON document, which every format of the report is made from. Members whose
 * names begin with an underscore are for those formats, and are not part of the JSON report. */
#ifndef CUWHY_REPORT_DOCUMENT_H
#define CUWHY_REPORT_DOCUMENT_H

#include "report/report.h"
#include "rules/rule.h"

#include <jansson.h>
#include <stdio.h>

/* {"trace": ..., "findings": [...]} for one process. */
json_t *describe_analysis(const analysis *a, const char *path);
json_t *describe_findings(const analysis *a);
json_t *describe_streams(const analysis *a);
json_t *describe_failures(const model *m);
json_t *describe_site(const model *m, const char *role, uint32_t index);
json_t *describe_timeline(const analysis *a, const finding *f);

/* The report on these traces and folders; or NULL, after one line on stderr. */
json_t *analyse_paths(const char *const *paths, size_t count, const report_options *options);

/* The report of several processes, from an array of describe_analysis's results. */
json_t *merge_analyses(const json_t *analyses);

void write_text_report(FILE *out, const json_t *report, const report_options *options);
void write_text_finding(FILE *out, const json_t *report, const json_t *item);
void write_text_streams(FILE *out, const json_t *process);

/* Null for NULL. Text that is not UTF-8, which JSON cannot hold, has its stray bytes spelt out. */
json_t *text_value(const char *text);
json_t *time_value(nanos time); /* null for NO_TIME */
json_t *edge_counts_value(const uint64_t counts[EDGE_KIND_COUNT]);

static inline const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static inline int64_t number_of(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static inline nanos time_of(const json_t *object, const char *key)
{
    return json_is_integer(json_object_get(object, key)) ? number_of(object, key) : NO_TIME;
}

static inline bool flag_of(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

static inline json_t *cause_of(const json_t *item)
{
    return json_array_get(json_object_get(item, "sites"), 0);
}

/* As best_gain, of a finding in a report. */
static inline nanos best_gain_of(const json_t *item)
{
    return MAX(time_of(item, "gain_ns"), time_of(item, "joint_gain_ns"));
}

#define EACH_JSON(item, array) \
    for (size_t item##_index = 0, item##_goes_on = 1; \
         item##_goes_on && item##_index < json_array_size(array); item##_index++) \
        for (json_t *item = (item##_goes_on = 0, json_array_get(array, item##_index)); \
             !item##_goes_on; item##_goes_on = 1)

#endif
