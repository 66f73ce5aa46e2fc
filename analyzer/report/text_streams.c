/* `report --streams`: what each stream is, does and waits for. */
#include "report/layout.h"

#include <inttypes.h>
#include <string.h>

static void write_wait(FILE *out, const json_t *wait)
{
    const char *kind = text_of(wait, "kind");
    const json_t *source = json_object_get(wait, "source");
    phrase at = site_phrase(json_object_get(wait, "site"));
    phrase from = json_is_object(source) ? site_phrase(source) : (phrase){0};
    int64_t other = number_of(wait, "stream");
    phrase what;
    if (!strcmp(kind, "event") || !strcmp(kind, "value"))
        what = phrase_of("at %s, waits for stream %" PRId64 "'s %s from %s", at.text, other, kind,
                         from.text);
    else if (!strcmp(kind, "legacy-fence"))
        what =
            phrase_of("at %s, follows stream %" PRId64 " (%s) through the default stream's fence",
                      at.text, other, from.text);
    else if (!strcmp(kind, "host"))
        what = phrase_of("at %s, the host waits for %s%s", at.text,
                         from.text[0] ? "its event from " : "it", from.text);
    else
        what = phrase_of(
            "at %s, waits for an event that had not been recorded, which orders nothing", at.text);
    print_line(out, "  %6" PRId64 " × %s", number_of(wait, "count"), what.text);
}

static void write_stream(FILE *out, const json_t *s)
{
    const json_t *creator = json_object_get(s, "creator");
    const char *library = text_of(creator, "library");
    phrase origin = {0};
    if (json_is_object(creator))
        origin = phrase_of(", created%s%s at %s", library ? " by " : "", library ? library : "",
                           site_phrase(creator).text);
    fputc('\n', out);
    print_line(out, "stream %" PRId64 ": %s, priority %" PRId64 ", device %" PRId64 "%s",
               number_of(s, "stream"),
               strcmp(text_of(s, "kind"), "legacy") ? text_of(s, "kind")
                                                    : "the legacy default stream",
               number_of(s, "priority"), number_of(s, "device"), origin.text);
    nanos busy = time_of(s, "busy_ns");
    if (busy > 0)
        print_line(out, "  busy %s, %d%% of it overlapped with other streams",
                   duration_text(busy).text, percent(number_of(s, "overlapped_ns"), busy));
    EACH_JSON (work, json_object_get(s, "work"))
        print_line(out, "  %6" PRId64 " × %s at %s", number_of(work, "count"),
                   text_of(work, "name"), site_phrase(json_object_get(work, "site")).text);
    EACH_JSON (wait, json_object_get(s, "waits"))
        write_wait(out, wait);
    if (number_of(s, "unlisted"))
        print_line(out, "  %6" PRId64 " × work and waits at further lines",
                   number_of(s, "unlisted"));
    phrase releases = {0};
    json_t *released = json_object_get(s, "released_by");
    for (void *at = json_object_iter(released); at; at = json_object_iter_next(released, at))
        releases =
            phrase_of("%s%s%s %lld", releases.text, releases.text[0] ? ", " : "",
                      json_object_iter_key(at), json_integer_value(json_object_iter_value(at)));
    if (releases.text[0])
        print_line(out, "  operations released by: %s", releases.text);
}

void write_text_streams(FILE *out, const json_t *process)
{
    EACH_JSON (s, json_object_get(process, "streams"))
        write_stream(out, s);
}
