/* The small picture beside a finding: the same operations, as traced and as replayed with the fix.
 * A row is a string with a letter for each column: k kernel, c copy, h host function, | too short
 * to see, . idle. */
#include "report/document.h"

#include "rules/phrases.h"

#include <string.h>

enum { COLUMNS = 32, MOST_ROWS = 6 };

typedef struct {
    nanos start, end;
    uint32_t stream;
    char letter;
} bar;

typedef VECTOR(bar) bar_list;

static char letter_of(operation_kind kind)
{
    return (char)(kind == OP_KERNEL ? 'k' : kind == OP_HOST_FUNCTION ? 'h' : 'c');
}

static void bounds(const bar_list *bars, nanos *from, nanos *to)
{
    *from = INT64_MAX;
    *to = NO_TIME;
    EACH (b, *bars) {
        *from = MIN(*from, b->start);
        *to = MAX(*to, b->end);
    }
}

/* A column shows what filled most of it, if the stream was busy for a quarter of it. A stream that
 * never is gets a tick for whatever it ran. */
static json_t *draw_row(const bar_list *bars, uint32_t stream_index, nanos from, nanos to,
                        nanos column)
{
    static const char letters[] = "kch";
    char row[COLUMNS + 1] = {0};
    char ticks[COLUMNS + 1] = {0};
    for (nanos at = 0, left = from; at < COLUMNS && left < to; at++, left += column) {
        nanos filled[3] = {0};
        EACH (b, *bars)
            if (b->stream == stream_index)
                filled[strchr(letters, b->letter) - letters] +=
                    MAX(0, MIN(b->end, left + column) - MAX(b->start, left));
        size_t most = filled[1] > filled[0];
        most = filled[2] > filled[most] ? 2 : most;
        row[at] = (char)((filled[0] + filled[1] + filled[2]) * 4 >= column ? letters[most] : '.');
        ticks[at] = filled[most] ? '|' : '.';
    }
    return json_string(strpbrk(row, letters) ? row : ticks);
}

/* The first streams to work, less those that would show nothing. */
static json_t *draw(const trace *t, const bar_list *bars, nanos column)
{
    VECTOR(bar) streams = {0};
    EACH (b, *bars) {
        size_t i = 0;
        while (i < streams.count && streams.items[i].stream != b->stream)
            i++;
        if (i == streams.count)
            PUSH(streams, (bar){.stream = b->stream});
        streams.items[i].end += b->end - b->start;
    }
    nanos from;
    nanos to;
    bounds(bars, &from, &to);
    json_t *rows = json_array();
    EACH (s, streams) {
        if (json_array_size(rows) == MOST_ROWS || s->end * 8 < column)
            continue;
        const char *label = !s->stream                                          ? "threads"
                            : s->stream >= t->streams.count                     ? "new stream"
                            : t->streams.items[s->stream].kind == STREAM_LEGACY ? "default"
                                                                                : NULL;
        json_array_append_new(rows,
                              json_pack("[s, o]", label ? label : stream_phrase(t, s->stream).text,
                                        draw_row(bars, s->stream, from, to, column)));
    }
    free(streams.items);
    return rows;
}

json_t *describe_timeline(const analysis *a, const finding *f)
{
    const trace *t = a->t;
    excerpt fixed = excerpt_of_fix(a, f);
    bar_list sides[2] = {0};
    uint32_t op = fixed.first_op;
    EACH (after, fixed.ops) {
        const operation *o = &t->ops.items[op];
        PUSH(sides[0], (bar){o->start, end_of_op(a->m, op), o->stream, letter_of(o->kind)});
        PUSH(sides[1], (bar){after->start, after->end, after->stream, letter_of(o->kind)});
        op++;
    }
    nanos column = 1;
    for (int side = 0; side < 2; side++) {
        nanos from;
        nanos to;
        bounds(&sides[side], &from, &to);
        column = MAX(column, (to - from) / COLUMNS + 1);
    }
    json_t *timeline =
        json_pack("{s:I, s:b, s:o, s:o}", "column_ns", (json_int_t)column, "whole", fixed.whole,
                  "before", draw(t, &sides[0], column), "after", draw(t, &sides[1], column));
    free(sides[0].items);
    free(sides[1].items);
    free(fixed.ops.items);
    return timeline;
}
