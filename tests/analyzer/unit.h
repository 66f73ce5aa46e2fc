/* cmocka, with the headers that it needs before it. */
#ifndef CUWHY_TESTS_UNIT_H
#define CUWHY_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <math.h>

#define TEST(name) static void name(void **state __attribute__((unused)))
#define assert_near(value, expected) assert_true(fabs((value) - (expected)) < 1e-6)

#endif
