/* The calls that returned errors, by site. */
#include "report/document.h"

#include "common/map.h"

/* The runtime and the driver give these the same numbers. */
static const char *result_name(int result)
{
    static const struct {
        int result;
        const char *name;
    } names[] = {{1, "invalid value"},
                 {2, "out of memory"},
                 {3, "not initialised"},
                 {4, "CUDA is shutting down"},
                 {9, "invalid launch configuration"},
                 {21, "invalid copy direction"},
                 {35, "the driver is too old for this runtime"},
                 {46, "device busy or unavailable"},
                 {98, "invalid device function"},
                 {100, "no device"},
                 {101, "invalid device"},
                 {201, "invalid context"},
                 {209, "no kernel image for this GPU"},
                 {222, "unsupported PTX version"},
                 {400, "invalid handle"},
                 {500, "not found"},
                 {700, "illegal address"},
                 {701, "too many resources for a launch"},
                 {702, "launch timed out"},
                 {704, "peer access already enabled"},
                 {710, "device-side assert"},
                 {712, "memory already registered"},
                 {713, "memory not registered"},
                 {715, "illegal instruction"},
                 {716, "misaligned address"},
                 {719, "launch failed"},
                 {801, "not supported"},
                 {900, "not allowed during a capture"},
                 {901, "capture invalidated"},
                 {904, "a stream has not rejoined the capture"},
                 {905, "dependency on work outside the capture"},
                 {906, "legacy stream used during a capture"}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].result == result)
            return names[i].name;
    return NULL;
}

json_t *describe_failures(const model *m)
{
    json_t *failures = json_array();
    map positions = {0};
    EACH_ROW (index, m->t->calls) {
        const call *c = &m->t->calls.items[index];
        if (!c->result || c->result == RESULT_NOT_READY)
            continue;
        uint64_t key =
            hash_mix((uint64_t)m->sites.of_call[index] << 32 | c->api, (uint32_t)c->result);
        if (!map_get(&positions, key)) {
            json_array_append_new(failures,
                                  json_pack("{s:o, s:i, s:o, s:i, s:o}", "api",
                                            text_value(api_name(m->t, index)), "result", c->result,
                                            "name", text_value(result_name(c->result)), "count", 0,
                                            "site", describe_site(m, "cause", index)));
            map_put(&positions, key, json_array_size(failures));
        }
        json_t *count =
            json_object_get(json_array_get(failures, map_get(&positions, key) - 1), "count");
        json_integer_set(count, json_integer_value(count) + 1);
    }
    map_free(&positions);
    return failures;
}
