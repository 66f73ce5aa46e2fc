/* Writes the page, with the report and the scenes in it as JSON. */
#include "html/html.h"

#include <string.h>
#include <sys/stat.h>

enum { CONTEXT_LINES = 3, LONGEST_SOURCE_LINE = 200, LARGEST_SOURCE = 1 << 26 };
enum { MOST_FINDINGS = 200, MOST_PROCESSES = 256, MOST_FAILURES = 5 };

static const char page[] =
#include "html_page.inc"
    ;

/* Where the data goes in page.html. */
static const char data_mark[] = "<!-- data -->";

char *embeddable_json(const json_t *value)
{
    char *plain = checked(json_dumps(value, JSON_COMPACT));
    size_t length = 0;
    for (const char *at = plain; *at; at++)
        length += *at == '<' ? strlen("\\u003c") : 1;
    char *safe = NEW_ARRAY(char, length + 1);
    char *end = safe;
    for (const char *at = plain; *at; at++) {
        if (*at == '<')
            end = stpcpy(end, "\\u003c");
        else
            *end++ = *at;
    }
    free(plain);
    return safe;
}

/* [number, text] for the lines around a site; none if the file has changed so that the line no
 * longer looks like the call. */
static json_t *source_around(const json_t *cause, int64_t recorded_ns)
{
    const char *path = text_of(cause, "file");
    const char *name = text_of(cause, "api");
    int64_t wanted = number_of(cause, "line");
    json_t *lines = json_array();
    struct stat status;
    bool readable = path && wanted > 0 && !stat(path, &status) && S_ISREG(status.st_mode) &&
                    status.st_size <= LARGEST_SOURCE;
    FILE *file = readable ? fopen(path, "re") : NULL;
    if (!file)
        return lines;
    bool fits = false;
    char *line = NULL;
    size_t capacity = 0;
    for (int64_t at = 1; at <= wanted + CONTEXT_LINES && getline(&line, &capacity, file) >= 0;
         at++) {
        if (at == wanted)
            fits =
                status.st_mtime <= recorded_ns / 1000000000 ||
                (name && (strstr(line, name) || (strstr(name, "Launch") && strstr(line, "<<<"))));
        size_t length = strcspn(line, "\r\n");
        line[MIN(length, LONGEST_SOURCE_LINE)] = '\0';
        if (at >= wanted - CONTEXT_LINES)
            json_array_append_new(lines, json_pack("[I, o]", (json_int_t)at, text_value(line)));
    }
    free(line);
    fclose(file);
    if (!fits)
        json_array_clear(lines);
    return lines;
}

static json_t *page_finding(json_t *item)
{
    json_t *copy = json_copy(item);
    json_object_del(copy, "_timeline");
    json_object_set_new(copy, "_source",
                        source_around(cause_of(item), number_of(item, "_recorded_ns")));
    return copy;
}

/* Warnings before notes, as in the text report. */
static void add_findings(json_t *data, const json_t *report, bool all)
{
    json_t *listed = json_array();
    json_int_t hidden = 0;
    json_int_t omitted = 0;
    size_t bytes = 0;
    for (int level = SEVERITY_ERROR; level >= SEVERITY_NOTE; level--) {
        EACH_JSON (item, json_object_get(report, "findings")) {
            if (number_of(item, "_severity") != level)
                continue;
            if (!all && !flag_of(item, "shown")) {
                hidden += level == SEVERITY_NOTE;
            } else if (json_array_size(listed) == MOST_FINDINGS || bytes > FINDING_BYTES) {
                omitted++;
            } else {
                json_t *copy = page_finding(item);
                char *text = embeddable_json(copy);
                bytes += strlen(text);
                free(text);
                json_array_append_new(listed, copy);
            }
        }
    }
    json_object_update_new(data, json_pack("{s:o, s:I, s:I}", "findings", listed, "hidden", hidden,
                                           "omitted", omitted));
}

static void write_data(FILE *out, const json_t *report, bool all)
{
    const json_t *traces = json_object_get(report, "traces");
    json_t *processes = json_array();
    EACH_JSON (process, traces) {
        if (process_index == MOST_PROCESSES)
            break;
        if (text_of(process, "_scene"))
            fprintf(out, "<script type=\"application/json\" id=\"scene-%zu\">%s</script>\n",
                    process_index, text_of(process, "_scene"));
        json_t *copy = json_copy(process);
        static const char *const unused[] = {"_scene", "streams", "shared_gpu_with",
                                             "critical_path"};
        for (size_t i = 0; i < COUNT_OF(unused); i++)
            json_object_del(copy, unused[i]);
        json_t *failures = json_object_get(copy, "failed_calls");
        while (json_array_size(failures) > MOST_FAILURES)
            json_array_remove(failures, json_array_size(failures) - 1);
        json_array_append_new(processes, copy);
    }
    json_t *data = json_pack("{s:o, s:I}", "traces", processes, "processes",
                             (json_int_t)json_array_size(traces));
    add_findings(data, report, all);
    char *text = embeddable_json(data);
    fprintf(out, "<script type=\"application/json\" id=\"report\">%s</script>", text);
    free(text);
    json_decref(data);
}

void write_html_report(FILE *out, const json_t *report, const report_options *options)
{
    const char *mark = strstr(page, data_mark);
    fwrite(page, 1, (size_t)(mark - page), out);
    write_data(out, report, options->all);
    fputs(mark + strlen(data_mark), out);
}
