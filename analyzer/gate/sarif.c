/* The findings that the gates look at, as SARIF 2.1.0. */
#include "gate/gate.h"

#include "gate/catalog.h"
#include "gate/manual.h"
#include "gate/source_path.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#define ROOT_ID "%SRCROOT%"

/* Takes the text. Braces are doubled, since single ones mark placeholders. */
static json_t *message_of(char *text)
{
    char *escaped = NEW_ARRAY(char, 2 * strlen(text) + 1);
    char *end = escaped;
    for (const char *next = text; *next; next++) {
        *end++ = *next;
        if (*next == '{' || *next == '}')
            *end++ = *next;
    }
    json_t *message = json_pack("{s:o}", "text", text_value(escaped));
    free(escaped);
    free(text);
    return message;
}

static char *first_paragraph(const char *text)
{
    const char *end = strstr(text, "\n\n");
    char *paragraph = checked(strndup(text, end ? (size_t)(end - text) : strlen(text)));
    for (char *next = paragraph; (next = strchr(next, '\n'));)
        *next = ' ';
    return paragraph;
}

static json_t *describe_rules(void)
{
    json_t *rules = json_array();
    for (const rule *const *each = rule_catalog; *each; each++) {
        char *section = rule_section((*each)->name);
        json_array_append_new(rules,
                              json_pack("{s:s, s:o, s:o, s:{s:s, s:s}}", "id", (*each)->name,
                                        "shortDescription", message_of(rule_summary((*each)->name)),
                                        "fullDescription", message_of(first_paragraph(section)),
                                        "help", "text", section, "markdown", section));
        free(section);
    }
    return rules;
}

/* A relative path is taken from the root. */
static json_t *artifact_at(const char *path)
{
    bool relative = *path != '/';
    char *uri = NEW_ARRAY(char, 3 * strlen(path) + sizeof "file://");
    char *end = stpcpy(uri, relative ? "" : "file://");
    for (const char *next = path; *next; next++) {
        if (isalnum((unsigned char)*next) || strchr("/-._~", *next))
            *end++ = *next;
        else
            end += sprintf(end, "%%%02X", (unsigned char)*next);
    }
    json_t *artifact = json_pack("{s:s, s:s*}", "uri", uri, "uriBaseId", relative ? ROOT_ID : NULL);
    free(uri);
    return artifact;
}

/* NULL if the path is, or if it names no file. */
static json_t *describe_artifact(const char *path)
{
    char *normal = normal_path(path);
    const char *relative = normal ? path_in_checkout(normal) : NULL;
    json_t *artifact = normal && *normal ? artifact_at(relative ? relative : normal) : NULL;
    free(normal);
    return artifact;
}

/* 0 if it is unknown. */
static json_int_t line_of(const json_t *described)
{
    char *file = normal_path(text_of(described, "file"));
    json_int_t line = file && *file ? MAX(0, number_of(described, "line")) : 0;
    free(file);
    return line;
}

/* GitHub wants a file and a line in every location, so line 1 of the nearest thing to a source file
 * stands in for what is unknown. */
static json_t *describe_physical(const json_t *described, const json_t *process)
{
    json_t *artifact = describe_artifact(text_of(described, "file"));
    json_int_t line = MAX(1, line_of(described));
    const char *stand_ins[] = {text_of(described, "module"), text_of(process, "program"),
                               text_of(process, "path")};
    for (size_t i = 0; !artifact && i < COUNT_OF(stand_ins); i++)
        artifact = describe_artifact(stand_ins[i]);
    return json_pack("{s:o, s:{s:I}}", "artifactLocation", artifact, "region", "startLine", line);
}

static json_t *describe_location(const hazard *h, const json_t *described)
{
    const json_t *process = json_array_get(json_object_get(h->report, "traces"), 0);
    const char *api_text = text_of(described, "api");
    char *text =
        format_string("%s: %s%s", text_of(described, "role"), api_text ? api_text : "a call",
                      line_of(described) ? "" : ", line unknown");
    json_t *location = json_pack("{s:o, s:o}", "message", message_of(text), "physicalLocation",
                                 describe_physical(described, process));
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
        json_t *location = describe_location(h, other);
        json_object_set_new(location, "id", json_integer((json_int_t)other_index));
        json_array_append_new(related, location);
    }
    /* Viewers hide notes, and would then hide why the gate failed. */
    const char *level =
        is_failure(h) && h->level == SEVERITY_NOTE ? "warning" : text_of(item, "severity");
    char *text = format_string("%s\nFix: %s", text_of(item, "message"), text_of(item, "fix"));
    json_t *result =
        json_pack("{s:s, s:s, s:o, s:[o], s:o, s:{s:s}, s:o, s:{s:O, s:O, s:O, s:O}}", "ruleId",
                  h->names[FIELD_RULE], "level", level, "message", message_of(text), "locations",
                  describe_location(h, cause_of(item)), "relatedLocations", related,
                  "partialFingerprints", "cuwhyFindingId/v1", text_of(item, "id"), "suppressions",
                  h->accepted_by ? json_pack("[{s:s}]", "kind", "external") : json_array(),
                  "properties", "severity", json_object_get(item, "severity"), "confidence",
                  json_object_get(item, "confidence"), "gain_ns", json_object_get(item, "gain_ns"),
                  "joint_gain_ns", json_object_get(item, "joint_gain_ns"));
    if (g->policy.has_baseline)
        json_object_set_new(result, "baselineState",
                            json_string(h->accepted_by ? "unchanged" : "new"));
    return result;
}

static void add_notifications(json_t *notifications, const string_list *texts, const char *level)
{
    EACH (text, *texts)
        json_array_append_new(notifications, json_pack("{s:s, s:o}", "level", level, "message",
                                                       message_of(copy_string(*text))));
}

/* GitHub rejects absolute paths unless it is told a folder. Viewers need the root for the rest. */
static void add_folders(json_t *run, json_t *invocation)
{
    char *working = getcwd(NULL, 0);
    if (!working)
        return;
    char *folder = format_string("%s%s", working, working[1] ? "/" : "");
    json_object_set_new(invocation, "workingDirectory", artifact_at(folder));
    const char *below_root = path_in_checkout(folder);
    if (below_root)
        folder[below_root - folder] = '\0';
    json_object_set_new(run, "originalUriBaseIds",
                        json_pack("{s:o}", ROOT_ID, artifact_at(folder)));
    free(folder);
    free(working);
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
    json_t *invocation = json_pack("{s:b, s:o}", "executionSuccessful", !g->problems.count,
                                   "toolExecutionNotifications", notifications);
    json_t *run = json_pack("{s:{s:{s:s, s:s, s:o}}, s:[o], s:o}", "tool", "driver", "name",
                            "cuwhy", "version", PACKAGE_VERSION, "rules", describe_rules(),
                            "invocations", invocation, "results", results);
    add_folders(run, invocation);
    json_t *document =
        json_pack("{s:s, s:s, s:[o]}", "$schema",
                  "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
                  "sarif-schema-2.1.0.json",
                  "version", "2.1.0", "runs", run);
    char *dumped = checked(json_dumps(document, JSON_INDENT(2)));
    char *text = format_string("%s\n", dumped);
    free(dumped);
    json_decref(document);
    return text;
}
