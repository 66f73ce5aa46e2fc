/* How much of a process its trace covers, and the caveats that tell the reader what it lacks. */
#include "result/describe.h"

#include "base/string_list.h"
#include "common/text.h"
#include "result/text.h"

#include <inttypes.h>
#include <string.h>

enum { GRAPH_DEVICE_LAUNCH = 4 }; /* cudaGraphInstantiateFlagDeviceLaunch */

#define UNSEEN_USES \
    "Some of their races are missed. Each kernel is taken to use all memory, so gains can be far " \
    "too low."

static bool equals(const char *text, const char *expected)
{
    return text && !strcmp(text, expected);
}

static bool records_gpu(const trace *t)
{
    return equals(t->cupti, "active") || t->kernel_count || t->copy_count;
}

/* An imported trace has no word on CUPTI. */
static bool cupti_lasted(const trace *t)
{
    return records_gpu(t) && (!t->cupti || equals(t->cupti, "active"));
}

static int64_t missing_records(const trace *t)
{
    int64_t without_record = 0;
    if (records_gpu(t))
        EACH_ROW (index, t->calls)
            without_record +=
                lacks_gpu_record(t, &t->calls.items[index]) ? call_weight(t, index) : 0;
    return t->dropped_calls + MAX(t->dropped_gpu_records, without_record);
}

/* A sentence with a leading space, or empty if the recording ended as planned. */
static const char *early_stop_sentence(const trace *t)
{
    return equals(t->window_ended_by, "max-size")         ? " The trace reached its size limit."
           : equals(t->window_ended_by, "other-profiler") ? " Then another profiler took CUPTI."
                                                          : "";
}

static void add_cupti_caveat(string_list *caveats, const trace *t)
{
    if (cupti_lasted(t))
        return;
    if (records_gpu(t)) {
        PUSH(*caveats,
             format_string("CUPTI was lost during the run (%s), so the GPU times end there.",
                           t->cupti_detail ? t->cupti_detail : t->cupti));
        return;
    }
    const char *why = equals(t->cupti, "off")       ? "was switched off"
                      : equals(t->cupti, "taken")   ? "was taken by another tool"
                      : equals(t->cupti, "missing") ? "was not found"
                                                    : "did not start";
    bool detailed = t->cupti_detail && !equals(t->cupti, "off");
    PUSH(*caveats,
         format_string("CUPTI %s%s%s%s, so the trace has no GPU times, overlap, lazy loads or "
                       "gains, and may lack calls to the driver, as by code that is linked with "
                       "-lcuda. `cuwhy doctor` says how to get it.",
                       why, detailed ? " (" : "", detailed ? t->cupti_detail : "",
                       detailed ? ")" : ""));
}

static void add_loss_caveats(string_list *caveats, const trace *t, int64_t missing)
{
    if (t->unsupported_rules)
        PUSH(*caveats, copy_string(t->unsupported_rules));
    if (t->dropped_calls)
        PUSH(*caveats, copy_string("Calls were dropped, so no claim is made about missing order."));
    if (t->python && !equals(t->python, "on"))
        PUSH(*caveats, format_string("Python frames are %s.", t->python));
    if (equals(t->state, "died"))
        PUSH(*caveats, copy_string("The process did not exit normally, so its last GPU records "
                                   "may be missing."));
    else if (!equals(t->state, "closed"))
        PUSH(*caveats, copy_string("The trace was not closed: the process is still running, "
                                   "or the writer was stopped."));
    if (missing)
        PUSH(*caveats, format_string("At least %" PRId64 " %s missing: dropped, or of work that "
                                     "had not finished when the trace ended.",
                                     missing, missing == 1 ? "record is" : "records are"));
}

static bool launches_from_device(const call *c)
{
    return c->kind == CALL_GRAPH_INSTANTIATE && !c->result && c->value & GRAPH_DEVICE_LAUNCH;
}

/* What this machine, or a part of CUDA, keeps from the trace. */
static void add_machine_caveats(string_list *caveats, const trace *t)
{
    uint64_t records = t->kernel_count + t->copy_count;
    if ((t->ops.count - 1) * 2 < records)
        PUSH(*caveats, format_string("%s GPU records have no usable times, so their overlap and "
                                     "the gains cannot be judged. Run `cuwhy doctor`.",
                                     t->ops.count == 1 ? "The" : "Most"));
    if (lacks_kernel_arguments(t))
        PUSH(*caveats, copy_string("The driver is older than CUDA 12.4 (release 550), and does not "
                                   "tell kernels' arguments. " UNSEEN_USES));
    if (t->malloc_kernel)
        PUSH(*caveats, copy_string("Kernels are given memory from malloc, which this GPU can use "
                                   "and cuwhy does not follow. " UNSEEN_USES));
    bool from_device = false;
    EACH (c, t->calls)
        from_device |= launches_from_device(c);
    if (from_device)
        PUSH(*caveats, copy_string("A graph is made to be launched from the device. The work of "
                                   "such launches is not in the trace."));
}

static void add_window_caveat(string_list *caveats, const trace *t)
{
    size_t windows = t->windows.count - 1;
    if (!windows)
        return;
    time_span all = {t->windows.items[1].start, LAST(t->windows).end};
    if (all.start == all.end) {
        PUSH(*caveats, format_string("No work was recorded, because recording never began: "
                                     "the run may have been shorter than its delay.%s",
                                     early_stop_sentence(t)));
        return;
    }
    PUSH(*caveats,
         format_string("Only %s of the run %s recorded, from %s to %s.%s%s",
                       windows == 1 ? "one part" : "parts", windows == 1 ? "was" : "were",
                       duration_text(all.start).text,
                       all.end < t->end_ns ? duration_text(all.end).text : "the end",
                       early_stop_sentence(t),
                       windows == 1 ? "" : " The time between them counts as host work."));
}

static void add_length_caveat(string_list *caveats, const process_result *process, const trace *t)
{
    if (process->analysed_calls < process->calls)
        PUSH(*caveats,
             format_string(
                 "Of this long trace's %" PRId64 " calls, %" PRId64 " were analyzed in "
                 "full. They stand for the rest, so times, gains and counts are estimates.",
                 process->calls, process->analysed_calls));
    if (t->abridged.unlike_calls)
        PUSH(*caveats, format_string("None of them is like %" PRIu64
                                     " of the rest, which were only searched for errors. So "
                                     "warnings may be missing; raise --max-rows to see them.",
                                     t->abridged.unlike_calls));
    if (loses_count_of_collectives(t))
        PUSH(*caveats,
             copy_string("Its collectives are not matched with other ranks', because they run in a "
                         "CUDA graph or have no numbers. Raise --max-rows for that."));
    if (t->abridged.unkept_faults)
        PUSH(*caveats, format_string("%zu more errors or possible races were found than had room; "
                                     "raise --max-rows to see them.",
                                     t->abridged.unkept_faults));
}

static bool uses_managed_memory(const trace *t)
{
    EACH (item, t->accesses)
        if (item->memory == MEMORY_MANAGED)
            return true;
    return false;
}

static void add_managed_caveat(string_list *caveats, const trace *t)
{
    if (!uses_managed_memory(t))
        return;
    if (equals(t->managed_records, "on")) {
        PUSH(*caveats,
             copy_string("The program uses managed memory. Its page faults and migrations "
                         "were recorded. The time of a prefetch is not modelled."));
        return;
    }
    const char *why = t->managed_records;
    PUSH(*caveats,
         format_string("The program uses managed memory, but its page faults and migrations were "
                       "not recorded%s%s%s. They count as the time of kernels or of the host.",
                       why ? " (" : "", why ? why : "", why ? ")" : ""));
}

static void add_watch_caveats(string_list *caveats, const trace *t)
{
    static const char *const reasons[UNWATCHED_REASON_COUNT] = {
        [UNWATCHED_FOR_COST] = "checking every upload would have slowed the program; --watch-host "
                               "checks them all",
        [UNWATCHED_MEMORY] = "the memory could not safely be read or protected, as with a "
                             "registered source, stack or part of a page",
        [UNWATCHED_SHARED_PAGE] = "a page was shared with other data, and had to stay open for a "
                                  "while",
        [UNWATCHED_COPY] = "copies in batches and graphs are not watched",
        [UNWATCHED_TOO_MANY] = "too many buffers were waiting for their first use",
        [UNWATCHED_AFTER_WAIT] = "with an MPI, RDMA or asynchronous I/O library loaded, watching "
                                 "ends at the next wait"};
    const char ended[] = "off: ";
    if (equals(t->watch_host, "off"))
        PUSH(*caveats, copy_string("CUWHY_WATCH_HOST is none, so a buffer that the host rewrites "
                                   "during its upload goes unseen."));
    if (t->watch_host && !strncmp(t->watch_host, ended, strlen(ended)))
        PUSH(*caveats, format_string("--watch-host stopped protecting pages: %s.",
                                     t->watch_host + strlen(ended)));
    for (size_t i = 0; i < UNWATCHED_REASON_COUNT; i++)
        if (t->unwatched[i])
            PUSH(*caveats, format_string("A host access may have gone unseen for at least %" PRId64
                                         " %s: %s.",
                                         t->unwatched[i], t->unwatched[i] == 1 ? "copy" : "copies",
                                         reasons[i]));
    if (equals(t->watch_host, "on") && uses_managed_memory(t))
        PUSH(*caveats,
             copy_string(
                 equals(t->managed_records, "on")
                     ? "A host access to managed memory is seen only if the GPU had the page."
                     : "Host accesses to managed memory were not seen."));
}

static void describe_counts(process_result *process, const trace *t)
{
    const abridgement *all = &t->abridged;
    process->analysed_calls = (int64_t)t->calls.count - 1;
    process->calls = is_abridged(t) ? (int64_t)all->calls : process->analysed_calls;
    process->unlisted_faults = (int64_t)all->unkept_faults;
    process->kernels = process->copies = NO_NUMBER;
    if (!records_gpu(t))
        return;
    process->kernels = (int64_t)(is_abridged(t) ? all->kernels : t->kernel_count);
    process->copies = (int64_t)(is_abridged(t) ? all->copies : t->copy_count);
}

void coverage_describe(process_result *process, const trace *t, uint64_t collectives,
                       nanos collective_time)
{
    process->cupti = result_copy_text(&process->memory, t->cupti);
    process->cupti_lasted = cupti_lasted(t);
    process->dropped_records = missing_records(t);
    process->complete = equals(t->state, "closed") && !process->dropped_records;
    process->has_collectives = collectives > 0;
    process->has_windows = t->windows.count > 1;
    process->stopped_early = *early_stop_sentence(t) != '\0';
    describe_counts(process, t);

    string_list caveats = {0};
    add_cupti_caveat(&caveats, t);
    add_loss_caveats(&caveats, t, process->dropped_records);
    add_machine_caveats(&caveats, t);
    add_window_caveat(&caveats, t);
    add_length_caveat(&caveats, process, t);
    if (collectives)
        PUSH(caveats,
             format_string(
                 "%" PRIu64 " NCCL kernel%s took %s, part of which is waiting for other ranks.",
                 collectives, collectives == 1 ? "" : "s", duration_text(collective_time).text));
    add_managed_caveat(&caveats, t);
    add_watch_caveats(&caveats, t);
    VECTOR(const char *) kept = {0};
    EACH (caveat, caveats)
        PUSH(kept, result_keep_text(&process->memory, *caveat));
    free(caveats.items);
    KEEP_LIST(&process->memory, process->caveats, kept);
}
