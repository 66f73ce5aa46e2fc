#include "result/job/waiting.h"

#include "common/search.h"

static void join_spans(span_list *spans)
{
    SORT(*spans, by_span_start);
    size_t kept = 0;
    EACH (span, *spans) {
        if (kept && span->start <= spans->items[kept - 1].end)
            spans->items[kept - 1].end = MAX(spans->items[kept - 1].end, span->end);
        else if (span->end > span->start)
            spans->items[kept++] = *span;
    }
    spans->count = kept;
}

static span_list spans_of(const member *who, bool of_transfer)
{
    span_list spans = {0};
    for (size_t at = 1; at <= who->course->stops.count; at++) {
        const course_stop *stop = &who->course->stops.items[at - 1];
        nanos met = stop->start + who->stops[at].waited;
        time_span span = {of_transfer ? met : stop->start, of_transfer ? stop->end : met};
        PUSH(spans, (time_span){span.start + who->offset, span.end + who->offset});
    }
    if (!of_transfer)
        EACH (wait, who->course->waits)
            PUSH(spans, (time_span){wait->start + who->offset, wait->end + who->offset});
    join_spans(&spans);
    return spans;
}

static nanos in_a_step(const member *who, bool of_transfer)
{
    if (who->first_step == who->end_step)
        return NO_TIME;
    span_list spans = spans_of(who, of_transfer);
    const nanos *steps = who->course->steps.items;
    nanos sum = 0;
    EACH (span, spans)
        sum += MAX(0, MIN(span->end - who->offset, steps[who->end_step]) -
                          MAX(span->start - who->offset, steps[who->first_step]));
    free(spans.items);
    return sum / (who->end_step - who->first_step);
}

nanos waiting_in_a_step(const member *who)
{
    return in_a_step(who, false);
}

nanos transfer_in_a_step(const member *who)
{
    return in_a_step(who, true);
}

static int by_time(const void *left, const void *right)
{
    return COMPARE(((const waiting_change *)left)->time, ((const waiting_change *)right)->time);
}

static waiting_caused carried_on(const waiting_times *waits, const waiting_change *from, nanos to)
{
    waiting_caused sum = from->until;
    if (from->waiting > 0) {
        sum.whole += to - from->time;
        sum.share += (to - from->time) / MAX(1, (int64_t)waits->ranks - from->waiting);
    }
    return sum;
}

waiting_times waiting_find(const job *j)
{
    waiting_times waits = {j->members.count, NEW_ARRAY(span_list, j->members.count), {0}};
    for (size_t index = 0; index < j->members.count; index++) {
        waits.of_member[index] = spans_of(&j->members.items[index], false);
        EACH (span, waits.of_member[index]) {
            PUSH(waits.changes, (waiting_change){.time = span->start, .waiting = 1});
            PUSH(waits.changes, (waiting_change){.time = span->end, .waiting = -1});
        }
    }
    SORT(waits.changes, by_time);
    for (size_t i = 1; i < waits.changes.count; i++) {
        waiting_change *change = &waits.changes.items[i];
        change->until = carried_on(&waits, change - 1, change->time);
        change->waiting += change[-1].waiting;
    }
    return waits;
}

void waiting_free(waiting_times *waits)
{
    for (size_t index = 0; index < waits->ranks; index++)
        free(waits->of_member[index].items);
    free(waits->of_member);
    free(waits->changes.items);
}

static void add_until(waiting_caused *sum, const waiting_times *waits, nanos time, int sign)
{
    size_t passed = FIRST_NOT(at, 0, waits->changes.count, waits->changes.items[at].time <= time);
    if (!passed || !waits->changes.items)
        return;
    waiting_caused until = carried_on(waits, &waits->changes.items[passed - 1], time);
    sum->whole += sign * until.whole;
    sum->share += sign * until.share;
}

waiting_caused waiting_while_working(const waiting_times *waits, size_t index, time_span during)
{
    waiting_caused sum = {0};
    add_until(&sum, waits, during.end, 1);
    add_until(&sum, waits, during.start, -1);
    const span_list *own = &waits->of_member[index];
    for (size_t i = FIRST_NOT(at, 0, own->count, own->items[at].end <= during.start);
         i < own->count && own->items[i].start < during.end; i++) {
        add_until(&sum, waits, MIN(own->items[i].end, during.end), -1);
        add_until(&sum, waits, MAX(own->items[i].start, during.start), 1);
    }
    return sum;
}

/* Other work runs beside the beginning of a collective, so its lonely part is at its end. */
static nanos waiting_alone(const member *who)
{
    span_list spans = {0};
    for (size_t at = 1; at <= who->course->stops.count; at++) {
        const course_stop *stop = &who->course->stops.items[at - 1];
        if (is_common_step(who, stop->step))
            PUSH(spans, (time_span){stop->end - stop->alone, stop->start + who->stops[at].waited});
    }
    join_spans(&spans);
    nanos sum = 0;
    EACH (span, spans)
        sum += span->end - span->start;
    free(spans.items);
    return sum / MAX(1, who->end_step - who->first_step);
}

void waiting_set_apart(const member *who)
{
    process_result *process = who->process;
    steps_result *steps = &process->steps;
    nanos in_step = waiting_alone(who);
    if (!in_step || process->span == NO_TIME)
        return;
    nanos all = (nanos)MIN((double)in_step * (double)MAX(1, steps->count),
                           (double)(process->gpu_work - process->other_work));
    process->gpu_work -= all;
    process->waits += all;
    nanos on_path = MIN(all, process->critical_path.kernels);
    process->critical_path.kernels -= on_path;
    process->critical_path.latency += on_path;
    if (!steps->parts.count)
        return;
    in_step = MIN(in_step, steps->gpu_work);
    steps->gpu_work -= in_step;
    VECTOR(step_part) parts = {0};
    PUSH(parts, (step_part){.name = steps->parts.items[0].name, .time = steps->gpu_work});
    PUSH(parts, (step_part){.name = "waiting for other ranks", .time = in_step});
    for (size_t i = 1; i < steps->parts.count; i++)
        PUSH(parts, steps->parts.items[i]);
    KEEP_LIST(&process->memory, steps->parts, parts);
}
