/* The findings that the gates look at, as SARIF 2.1.0. */
#include "gate/gate.h"

#include "gate/catalog.h"
#include "gate/manual.h"
#include "gate/source_path.h"

#include <ctype.h>
#include <string.h>

static json_t *message_of(const char *text)
{
    return json_pack("{s:o}", "text", text_value(text));
}

static json_t *describe_rules(void)
{
    json_t *rules = json_array();
    for (const rule *const *each = rule_catalog; *each; each++) {
        char *summary = rule_summary((*each)->name);
        char *section = rule_section((*each)->name);
        json_array_append_new(rules, json_pack("{s:s, s:o, s:{s:s, s:s}}", "id", (*each)->name,
                                               "shortDescription", message_of(summary), "help",
                                               "text", section, "markdown", section));
        free(summary);
        free(section);
    }
    return rules;
}

static json_t *describe_artifact(const char *path)
{
    char *normal = normal_path(path);
    const char *relative = path_in_checkout(normal);
    char *uri = NEW_ARRAY(char, 3 * strlen(normal) + sizeof "file://");
    char *end = stpcpy(uri, relative ? "" : "file://");
    for (const char *next = relative ? relative : normal; *next; next++) {
        if (isalnum((unsigned char)*next) || strchr("/-._~", *next))
            *end++ = *next;
        else
            end += sprintf(end, "%%%02X", (unsigned char)*next);
    }
    json_t *artifact =
        json_pack("{s:s, s:s*}", "uri", uri, "uriBaseId", relative ? "%SRCROOT%" : NULL);
    free(uri);
    free(normal);
    return artifact;
}

static json_t *describe_location(const json_t *described)
{
    const char *file = text_of(described, "file");
    const char *path = file ? file : text_of(described, "module");
    const char *api_text = text_of(described, "api");
    json_t *location = json_pack(
        "{s:{s:o}}", "message", "text",
        json_sprintf("%s: %s", text_of(described, "role"), api_text ? api_text : "a call"));
    if (path) {
        json_t *physical = json_pack("{s:o}", "artifactLocation", describe_artifact(path));
        json_int_t line = number_of(described, "line");
        if (line > 0)
            json_object_set_new(physical, "region", json_pack("{s:I}", "startLine", line));
        json_object_set_new(location, "physicalLocation", physical);
    }
    if (text_of(described, "function"))
        json_object_set_new(location, "logicalLocations",
                            json_pack("[{s:s, s:s}]", "fullyQualifiedName",
                                      text_of(described, "function"), "kind", "function"));
    return location;
}

static json_t *describe_result(const gate *g, const hazard *h)
{
    const json_t *item = h->finding;
    json_t *related = json_array();
    EACH_JSON (other, json_object_get(item, "sites")) {
        if (!other_index)
            continue;
        json_t *location = describe_location(other);
        json_object_set_new(location, "id", json_integer((json_int_t)other_index));
        json_array_append_new(related, location);
    }
    /* Viewers hide notes, and would then hide why the gate failed. */
    const char *level =
        is_failure(h) && h->level == SEVERITY_NOTE ? "warning" : text_of(item, "severity");
    json_t *result =
        json_pack("{s:s, s:s, s:{s:o}, s:[o], s:o, s:{s:s}, s:o, s:{s:O, s:O, s:O}}", "ruleId",
                  h->names[FIELD_RULE], "level", level, "message", "text",
                  json_sprintf("%s\nFix: %s", text_of(item, "message"), text_of(item, "fix")),
                  "locations", describe_location(cause_of(item)), "relatedLocations", related,
                  "partialFingerprints", "cuwhyFindingId/v1", text_of(item, "id"), "suppressions",
                  h->accepted_by ? json_pack("[{s:s}]", "kind", "external") : json_array(),
                  "properties", "severity", json_object_get(item, "severity"), "confidence",
                  json_object_get(item, "confidence"), "gain_ns", json_object_get(item, "gain_ns"));
    if (g->policy.has_baseline)
        json_object_set_new(result, "baselineState",
                            json_string(h->accepted_by ? "unchanged" : "new"));
    return result;
}

static void add_notifications(json_t *notifications, const string_list *texts, const char *level)
{
    EACH (text, *texts)
        json_array_append_new(
            notifications, json_pack("{s:s, s:o}", "level", level, "message", message_of(*text)));
}

char *sarif_log(const gate *g)
{
    json_t *results = json_array();
    EACH (h, g->hazards)
        if (h->chosen_because)
            json_array_append_new(results, describe_result(g, h));
    json_t *notifications = json_array();
    add_notifications(notifications, &g->problems, "error");
    add_notifications(notifications, &g->remarks, "note");
    json_t *document = json_pack(
        "{s:s, s:s, s:[{s:{s:{s:s, s:s, s:o}}, s:[{s:b, s:o}], s:o}]}", "$schema",
        "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
        "sarif-schema-2.1.0.json",
        "version", "2.1.0", "runs", "tool", "driver", "name", "cuwhy", "version", PACKAGE_VERSION,
        "rules", describe_rules(), "invocations", "executionSuccessful", !g->problems.count,
        "toolExecutionNotifications", notifications, "results", results);
    char *dumped = checked(json_dumps(document, JSON_INDENT(2)));
    char *text = format_string("%s\n", dumped);
    free(dumped);
    json_decref(document);
    return text;
}
