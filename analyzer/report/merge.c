/* Joins the processes' analyses into one report, in which a finding that several share is one. */
#include "report/document.h"

static int by_rank(const void *left, const void *right)
{
    const json_t *a = *(json_t *const *)left;
    const json_t *b = *(json_t *const *)right;
    int order = COMPARE(number_of(b, "_severity") == SEVERITY_ERROR,
                        number_of(a, "_severity") == SEVERITY_ERROR);
    const char *keys[] = {"gain_ns", "_severity", "held_ns"};
    for (size_t i = 0; !order && i < COUNT_OF(keys); i++)
        order = COMPARE(time_of(b, keys[i]), time_of(a, keys[i]));
    return order ? order : COMPARE(number_of(a, "_position"), number_of(b, "_position"));
}

static bool is_worse(const json_t *a, const json_t *b)
{
    int order = COMPARE(number_of(a, "_severity"), number_of(b, "_severity"));
    if (!order)
        order = COMPARE(best_gain_of(a), best_gain_of(b));
    return order ? order > 0 : by_rank(&a, &b) < 0;
}

/* The process in which it is worst speaks for all. */
static void merge_finding(json_t *by_id, json_t *added)
{
    json_t *known = json_object_get(by_id, text_of(added, "id"));
    /* Processes that took different paths through one function can give two lines one id. */
    if (known && number_of(known, "_place") != number_of(added, "_place")) {
        json_object_set_new(
            added, "id",
            json_sprintf("%s-%04llx", text_of(added, "id"), (long long)number_of(added, "_place")));
        known = json_object_get(by_id, text_of(added, "id"));
    }
    json_object_set_new(added, "_position", json_integer((json_int_t)json_object_size(by_id)));
    json_t *worse = !known || is_worse(added, known) ? added : known;
    nanos least = time_of(added, "gain_ns");
    nanos most = least;
    if (known) {
        least = MIN(least, time_of(known, "least_gain_ns"));
        most = MAX(most, time_of(known, "gain_ns"));
    }
    json_object_update_new(
        worse,
        json_pack("{s:I, s:I, s:I, s:o, s:o, s:b}", "count",
                  number_of(known, "count") + (json_int_t)number_of(added, "count"), "_bytes",
                  number_of(known, "_bytes") + (json_int_t)number_of(added, "_bytes"), "processes",
                  (json_int_t)number_of(known, "processes") + 1, "gain_ns", time_value(most),
                  "least_gain_ns", time_value(least), "shown",
                  flag_of(known, "shown") || flag_of(added, "shown")));
    json_object_set(by_id, text_of(added, "id"), worse);
}

static bool share_a_gpu(const json_t *a, const json_t *b)
{
    if (number_of(a, "_from_ns") >= number_of(b, "_to_ns") ||
        number_of(b, "_from_ns") >= number_of(a, "_to_ns") ||
        (number_of(a, "pid") == number_of(b, "pid") &&
         json_equal(json_object_get(a, "host"), json_object_get(b, "host"))))
        return false;
    EACH_JSON (mine, json_object_get(a, "devices"))
        EACH_JSON (theirs, json_object_get(b, "devices"))
            if (text_of(mine, "uuid") &&
                json_equal(json_object_get(mine, "uuid"), json_object_get(theirs, "uuid")))
                return true;
    return false;
}

static void note_time_slicing(json_t *processes)
{
    EACH_JSON (process, processes) {
        json_t *others = json_array();
        EACH_JSON (other, processes)
            if (share_a_gpu(process, other))
                json_array_append(others, json_object_get(other, "pid"));
        size_t count = json_array_size(others);
        if (count)
            json_array_append_new(
                json_object_get(process, "caveats"),
                json_sprintf(
                    "It used one GPU at the same time as process %lld%s. %s, so kernels look "
                    "longer and later than they would alone, and gains are less sure.",
                    json_integer_value(json_array_get(others, 0)), count > 1 ? " and others" : "",
                    flag_of(process, "_may_use_mps")
                        ? "Unless MPS was really attached they were time-sliced"
                        : "Without MPS they are time-sliced"));
        json_object_set_new(process, "shared_gpu_with", others);
    }
}

json_t *merge_analyses(const json_t *analyses)
{
    json_t *processes = json_array();
    json_t *by_id = json_object();
    nanos total = NO_TIME;
    EACH_JSON (one, analyses) {
        json_t *process = json_object_get(one, "trace");
        json_array_append(processes, process);
        total = MAX(total, time_of(process, "total_gain_ns"));
        EACH_JSON (item, json_object_get(one, "findings"))
            merge_finding(by_id, item);
    }
    note_time_slicing(processes);
    json_t **ranked = NEW_ARRAY(json_t *, json_object_size(by_id));
    size_t count = 0;
    for (void *at = json_object_iter(by_id); at; at = json_object_iter_next(by_id, at))
        ranked[count++] = json_object_iter_value(at);
    qsort(ranked, count, sizeof(json_t *), by_rank);
    json_t *findings = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append(findings, ranked[i]);
    free(ranked);
    json_decref(by_id);
    return json_pack("{s:i, s:o, s:o, s:o}", "version", 1, "traces", processes, "total_gain_ns",
                     time_value(total), "findings", findings);
}
