#include "report/report.h"

#include "html/html.h"
#include "report/document.h"

static void drop_private_members(json_t *object)
{
    for (void *at = json_object_iter(object); at;) {
        const char *key = json_object_iter_key(at);
        at = json_object_iter_next(object, at);
        if (key[0] == '_')
            json_object_del(object, key);
    }
}

char *render_report(const char *const *paths, size_t count, const report_options *options)
{
    json_t *report = analyse_paths(paths, count, options);
    if (!report)
        return NULL;
    char *text = NULL;
    size_t length = 0;
    FILE *out = checked(open_memstream(&text, &length));
    if (options->format == FORMAT_JSON) {
        EACH_JSON (item, json_object_get(report, "findings"))
            drop_private_members(item);
        EACH_JSON (process, json_object_get(report, "traces"))
            drop_private_members(process);
        json_dumpf(report, out, JSON_INDENT(2));
        fputc('\n', out);
    } else if (options->format == FORMAT_HTML) {
        write_html_report(out, report, options);
    } else {
        write_text_report(out, report, options);
    }
    fclose(out);
    json_decref(report);
    return checked(text);
}
