/* The kernels that took the most time, by name and site. */
#include "result/describe.h"

#include "common/map.h"
#include "result/text.h"
#include "rules/phrases.h"

/* Beyond these, a kernel seldom has more than a few percent of the time. */
enum { MOST_KERNELS = 10 };

typedef struct {
    uint32_t first_op;
    int64_t count;
    nanos total;
} kernel_sum;

static int longest_first(const void *left, const void *right)
{
    const kernel_sum *a = left;
    const kernel_sum *b = right;
    return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->first_op, b->first_op);
}

void top_kernels_describe(process_result *process, const model *m)
{
    const trace *t = m->t;
    VECTOR(kernel_sum) sums = {0};
    map positions = {0}; /* from 1 */
    EACH_ROW (op, t->ops) {
        const operation *o = &t->ops.items[op];
        if (o->kind != OP_KERNEL || !is_judged(t, op))
            continue;
        uint64_t key = (uint64_t)function_of_op(t, op) << 32 | m->sites.of_call[o->call];
        size_t position = map_get(&positions, key);
        if (!position || position > sums.count) {
            PUSH(sums, (kernel_sum){.first_op = op});
            position = sums.count;
            map_put(&positions, key, position);
        }
        sums.items[position - 1].count += op_weight(t, op);
        sums.items[position - 1].total += counted_op_time(t, op);
        process->kernel_time += counted_op_time(t, op);
    }
    SORT(sums, longest_first);
    sums.count = MIN(sums.count, MOST_KERNELS);
    arena *memory = &process->memory;
    VECTOR(kernel_result) top = {0};
    EACH (sum, sums) {
        phrase name = kernel_phrase(t, function_of_op(t, sum->first_op));
        uint32_t launch = t->ops.items[sum->first_op].call;
        PUSH(top,
             (kernel_result){result_copy_text(memory, name.text),
                             site_describe(memory, m, ROLE_WORK, launch), sum->count, sum->total});
    }
    KEEP_LIST(memory, process->top_kernels, top);
    map_free(&positions);
    free(sums.items);
}
