/* Trimmed means and Yuen's interval, since a busy machine makes a few runs far slower. */
#include "commands/trying/estimate.h"

#include <math.h>

/* One part in so many is left out at each end. */
enum { TRIMMED_PART = 5 };
/* Mann and Whitney's score, which luck reaches about once in 200 times. It takes five runs each. */
#define CONVINCING_SCORE 2.6
/* Two runs each are wholly apart by luck once in three times. */
enum { FEWEST_APART = 3 };

typedef struct {
    double mean, variance, freedom; /* the variance is that of the mean */
} summary;

static summary summarise(time_list *times)
{
    SORT(*times, by_nanos);
    size_t count = times->count, cut = count / TRIMMED_PART;
    double kept = (double)(count - 2 * cut), sum = 0, clamped_sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        sum += i >= cut && i < count - cut ? (double)times->items[i] : 0;
        clamped_sum += (double)times->items[MIN(MAX(i, cut), count - cut - 1)];
    }
    for (size_t i = 0; i < count; i++)
        squares += pow((double)times->items[MIN(MAX(i, cut), count - cut - 1)] -
                           clamped_sum / (double)count,
                       2);
    return (summary){sum / kept, kept > 1 ? squares / (kept * (kept - 1)) : 0, kept - 1};
}

/* The polynomial is within 2% of Student's t, from one degree of freedom on. */
static nanos half_interval(double variance, double freedom)
{
    double t = 1.96 + 2.4 / freedom + 2.8 / pow(freedom, 2) + 5.5 / pow(freedom, 3.7);
    return (nanos)(t * sqrt(variance));
}

estimate estimate_time(time_list *times)
{
    if (!times->count)
        return (estimate){NO_TIME, NO_TIME};
    summary s = summarise(times);
    return (estimate){(nanos)s.mean, s.freedom ? half_interval(s.variance, s.freedom) : NO_TIME};
}

estimate estimate_gain(time_list *before, time_list *after)
{
    if (!before->count || !after->count)
        return (estimate){NO_TIME, NO_TIME};
    summary a = summarise(before), b = summarise(after);
    estimate gain = {(nanos)(a.mean - b.mean), a.freedom && b.freedom ? 0 : NO_TIME};
    double variance = a.variance + b.variance;
    if (!gain.spread && variance > 0)
        gain.spread = half_interval(variance, pow(variance, 2) / (pow(a.variance, 2) / a.freedom +
                                                                  pow(b.variance, 2) / b.freedom));
    return gain;
}

order_evidence evidence_of_order(const time_list *one, const time_list *other)
{
    int64_t balance = 0, pairs = (int64_t)(one->count * other->count);
    EACH (a, *one)
        EACH (b, *other)
            balance += COMPARE(*a, *b);
    if (MIN(one->count, other->count) < FEWEST_APART)
        return ORDER_MIXED;
    double deviation = sqrt((double)pairs * (double)(one->count + other->count + 1) / 3);
    return (double)llabs(balance) >= CONVINCING_SCORE * deviation ? ORDER_CONVINCING
           : llabs(balance) == pairs                              ? ORDER_APART
                                                                  : ORDER_MIXED;
}
