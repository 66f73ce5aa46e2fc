#include "trace/import/finish.h"

#include "base/progress.h"
#include "base/text_buffer.h"
#include "common/vocabulary.h"
#include "trace/import/calls.h"
#include "trace/import/collectives.h"

#include <stdio.h>

/* A year, which keeps every time below the loader's TIME_LIMIT. */
#define LONGEST_RUN_NS (INT64_C(365) * 24 * 3600 * 1000000000)

/* Launches of one kernel seldom differ by this factor unless one of them also loads it. */
enum { LOADING_SLOWDOWN = 3 };

static char *unsupported_rules(const draft *d, const import_source *source)
{
    text_buffer sentence;
    FILE *out = text_buffer_open(&sentence);
    fprintf(out,
            "%s cannot support single-stream or the correctness rules (no addresses), "
            "host-callback (no times of host functions)",
            source->title);
    if (!d->has_channels)
        fputs(", queue-aliasing (no hardware queues)", out);
    if (!d->knows_stream_flags)
        fputs(", default-stream (no stream flags)", out);
    if (!d->knows_environment)
        fputs(", launch-blocking (no environment)", out);
    if (!d->has_overheads)
        fprintf(out, ", queue-full%s (no overhead records in this file)",
                source->sees_first_launches ? "" : ", lazy-load");
    fputs(" or device-launch (no kernel code)", out);
    if (!d->has_overheads && source->sees_first_launches)
        fputs("; lazy-load is inferred from slow first launches", out);
    if (d->has_unresolved_waits)
        fprintf(out, "; what some waits were for is guessed (%s)", source->for_waits);
    if (d->has_whole_graphs)
        fputs("; each CUDA graph counts as one kernel (record with --cuda-graph-trace=node)", out);
    if (d->has_nccl_kernels && !d->has_collectives)
        fprintf(out, "; its collectives cannot be matched across ranks (%s)",
                source->for_collectives);
    else if (d->has_nccl_graphs)
        fputs("; the collectives in CUDA graphs cannot be matched across ranks", out);
    if (!d->has_stacks)
        fprintf(out, "; without stacks, all calls of an API count as one site (%s)",
                source->for_stacks);
    fputc('.', out);
    return text_buffer_close(&sentence);
}

static void write_meta(draft *d, const import_source *source)
{
    int64_t origin = 0;
    set_meta_text(d, "producer", "cuwhy " PACKAGE_VERSION);
    set_meta_text(d, "source", source->name);
    set_meta_text(d, "state", "closed");
    set_meta_text(d, "cupti", "active");
    if (!__builtin_add_overflow(d->clock_zero, d->earliest, &origin))
        set_meta_number(d, "origin_ns", origin);
    set_meta_number(d, "end_ns", d->latest - d->earliest);
    set_meta_text(d, "collectives", d->has_collectives ? "on" : NULL);
    char *sentence = unsupported_rules(d, source);
    set_meta_text(d, "unsupported_rules", sentence);
    free(sentence);
}

/* For profiles that do not record lazy loads. CUDA loads a kernel at its first launch, so a load is
 * assumed where that launch was far slower than the kernel's quickest one. A kernel that ran only
 * once is compared with the quickest launch of any kernel. The program's very first launch is
 * skipped, since it is slow with or without a load. */
static void infer_loads(draft *d)
{
    WRITE_TEXTS(
        d,
        "INSERT INTO overheads (kind, call, start_ns, duration_ns) "
        "WITH kernel AS (SELECT min(id) AS first_call, min(duration_ns) AS quickest, count(*) AS n "
        "  FROM call_log WHERE function NOT NULL GROUP BY function, context), "
        "usual AS (SELECT first_call, CASE WHEN n > 1 THEN quickest "
        "  ELSE (SELECT min(quickest) FROM kernel) END AS ns FROM kernel) "
        "SELECT ?2, id, start_ns, duration_ns - ns FROM usual JOIN call_log ON id = first_call "
        "WHERE duration_ns > ?1 * ns AND id > (SELECT min(first_call) FROM kernel) "
        "AND NOT EXISTS (SELECT 1 FROM environment WHERE "
        "  (name, upper(value)) IN (VALUES ('CUDA_MODULE_LOADING', 'EAGER'), "
        "  ('CUDA_LAUNCH_BLOCKING', '1')))",
        overhead_kind_names[OVERHEAD_FUNCTION_LOAD], NULL, LOADING_SLOWDOWN);
}

void finish_draft(draft *d, const import_source *source)
{
    if (!d->calls)
        draft_fail(d, "it holds no CUDA calls; %s", source->for_work);
    if (!d->problem && d->latest - d->earliest > LONGEST_RUN_NS)
        draft_fail(d, "the file is corrupt (its times span more than a year)");
    if (d->problem)
        return;
    write_calls(d);
    if (!d->has_overheads && source->sees_first_launches)
        infer_loads(d);
    show_step("writing the operations");
    WRITE(d,
          "UPDATE operation_log SET start_ns = start_ns - ?, "
          "call = (SELECT o.call FROM owners o WHERE correlation = operation_log.call)",
          d->earliest);
    write_collectives(d);
    WRITE(d, "UPDATE ranges SET start_ns = start_ns - ?", d->earliest);
    EACH (stream, d->streams)
        WRITE_TEXTS(d,
                    "INSERT INTO streams (priority, context, cupti_id, kind) VALUES (?, ?, ?, ?)",
                    stream_kind_names[stream->kind], NULL, stream->priority,
                    id_or_null(stream->context), stream->cupti_id);
    draft_write(d, "INSERT OR IGNORE INTO devices (id) SELECT device FROM contexts", NULL, NULL,
                NULL, 0);
    write_meta(d, source);
}
