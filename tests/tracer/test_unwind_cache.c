/* The cache must give exactly what the unwinder would, along any path through the same frames. */
#include "preload/unwind_cache.h"

#include <alloca.h>
#include <execinfo.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

enum { DEPTH = 64, LEVELS = 3, WAYS = 4, LAPS = 20000 };

static int unwindings;
static volatile int sink;

static int counting_unwinder(void **addresses, int capacity)
{
    unwindings++;
    int depth = backtrace(addresses, capacity);
    sink = depth;
    return depth;
}

__attribute__((noinline)) static void compare_with_the_unwinder(unsigned path)
{
    void *cached[DEPTH];
    void *real[DEPTH];
    /* A few paths share each place, as the lines of one function do. */
    int cached_depth = unwind_cached(counting_unwinder, cached, DEPTH, path / WAYS);
    int real_depth = backtrace(real, DEPTH);
    /* The two differ only inside this function, and inside a sanitizer's wrapper. */
    int outer = real_depth - 2;
    assert_true(outer > LEVELS && cached_depth > outer);
    assert_memory_equal(real + 2, cached + cached_depth - outer, (size_t)outer * sizeof *real);
}

__attribute__((noinline)) static void descend(unsigned path, unsigned rest, int level)
{
    if (!level) {
        compare_with_the_unwinder(path);
        sink = 0;
    } else if (rest % WAYS == 0) {
        descend(path, rest / WAYS, level - 1);
        sink = 1;
    } else if (rest % WAYS == 1) {
        sink = 2;
        descend(path, rest / WAYS, level - 1);
        sink += 2;
    } else if (rest % WAYS == 2) {
        descend(path, rest / WAYS, level - 1);
        sink *= 3;
    } else {
        volatile char *room = alloca(64 + path % 3 * 32);
        room[0] = 1;
        descend(path, rest / WAYS, level - 1);
        sink = room[0] != 0;
    }
}

static void repeats_are_right_and_not_unwound(void **state)
{
    (void)state;
    unsigned random = 1;
    for (int lap = 0; lap < LAPS; lap++) {
        random = random * 1103515245 + 12345;
        unsigned path = (random >> 16) % (WAYS * WAYS * WAYS);
        descend(path, path, LEVELS);
    }
    assert_true(unwindings < LAPS / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(repeats_are_right_and_not_unwound)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
