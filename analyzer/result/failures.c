/* The calls that returned errors, by site. */
#include "result/describe.h"

#include "common/map.h"
#include "trace/steps.h"

/* The runtime and the driver give these the same numbers. */
static const char *error_name(int result)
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

/* Libraries find out what a GPU or driver offers by trying: a kernel's attributes, peer access, an
 * entry point. If the program issued work afterwards, the library dealt with the answer. Failed
 * work, waits and allocations are never such questions, and neither is what fails in the steps. */
static bool is_expected(const model *m, const code_border *border, uint32_t index,
                        uint32_t last_work)
{
    const call *c = &m->t->calls.items[index];
    if (index > last_work || is_in_steps(m->t, index) ||
        kind_has(c->kind,
                 KIND_ENTERS_STREAM | KIND_SYNCS | KIND_QUERIES | KIND_ALLOCATES | KIND_RELEASES) ||
        c->kind == CALL_CAPTURE_BEGIN || c->kind == CALL_CAPTURE_END ||
        c->kind == CALL_GRAPH_INSTANTIATE)
        return false;
    frame_names blamed = names_of_frame(frame_of_call(m, index));
    return m->sites.library_frame[c->stack] || owner_of_frame(border, &blamed) == FRAME_LIBRARY;
}

static uint32_t last_work_of(const trace *t)
{
    uint32_t index = (uint32_t)t->calls.count - 1;
    while (index && !issues_work(&t->calls.items[index]))
        index--;
    return index;
}

void failures_describe(process_result *process, const model *m, const code_border *border)
{
    VECTOR(failure_result) failures = {0};
    map positions = {0}; /* from 1 */
    uint32_t last_work = last_work_of(m->t);
    EACH_ROW (index, m->t->calls) {
        const call *c = &m->t->calls.items[index];
        if (!c->result || c->result == RESULT_NOT_READY || !call_weight(m->t, index))
            continue;
        uint64_t key =
            hash_mix((uint64_t)m->sites.of_call[index] << 32 | c->api, (uint32_t)c->result);
        size_t position = map_get(&positions, key);
        if (position && position <= failures.count) {
            failure_result *known = &failures.items[position - 1];
            known->count += call_weight(m->t, index);
            known->expected = known->expected && is_expected(m, border, index, last_work);
            continue;
        }
        PUSH(failures,
             (failure_result){.site = site_describe(&process->memory, m, ROLE_CAUSE, index),
                              .code = c->result,
                              .name = error_name(c->result),
                              .count = call_weight(m->t, index),
                              .expected = is_expected(m, border, index, last_work)});
        map_put(&positions, key, failures.count);
    }
    map_free(&positions);
    KEEP_LIST(&process->memory, process->failures, failures);
}
