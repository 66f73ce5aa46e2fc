#include "unit.h"

#include "common/border.h"
#include "common/map.h"
#include "common/text.h"
#include "cuwhy/settings.h"

static void assert_new_string(char *made, const char *expected)
{
    assert_string_equal(made, expected);
    free(made);
}

TEST(map_agrees_with_an_array)
{
    enum { KEYS = 300 };
    uint64_t expected[KEYS] = {0};
    map table = {0};
    map_remove(&table, 1);
    for (uint64_t step = 0; step < 5000; step++) {
        uint64_t key = hash_mix(1, step) % KEYS;
        expected[key] = hash_mix(2, step) % 3;
        if (expected[key] || step % 2)
            map_put(&table, key << 40, expected[key]);
        else
            map_remove(&table, key << 40);
        size_t count = 0;
        for (key = 0; key < KEYS; key++) {
            assert_int_equal(map_get(&table, key << 40), expected[key]);
            count += expected[key] != 0;
        }
        assert_int_equal(table.count, count);
    }
    map_free(&table);
}

/* Users store finding ids, which are made of these. */
TEST(text_hashes_never_change)
{
    assert_int_equal(hash_text(0, "cudaFree"), UINT64_C(0x7e540e1e4268e93b));
    assert_int_not_equal(hash_text(hash_text(0, "ab"), "c"), hash_text(hash_text(0, "a"), "bc"));
}

TEST(figures_have_two_or_three_digits)
{
    assert_string_equal(duration_text(0).text, "0 ns");
    assert_string_equal(duration_text(4120000).text, "4.1 ms");
    assert_string_equal(duration_text(9960).text, "10 µs");
    assert_string_equal(duration_text(999600).text, "1.0 ms");
    assert_string_equal(duration_text(-2500).text, "-2.5 µs");
    assert_string_equal(duration_text(INT64_MAX).text, "9223372037 s");
    assert_string_equal(bytes_text(1023).text, "1023 B");
    assert_string_equal(bytes_text(288 << 20).text, "288 MiB");
}

TEST(printable_spells_out_all_but_text)
{
    assert_null(printable(NULL));
    assert_new_string(printable("größe \"█\""), "größe \"█\"");
    assert_new_string(printable("\x1b[2J\n\x7f"), "\\x1b[2J\\x0a\\x7f");
    assert_new_string(printable("\xc2\x9b"), "\\xc2\\x9b");
    assert_new_string(printable("\xc0\x80 \xe2\x96"), "\\xc0\\x80 \\xe2\\x96");
    assert_new_string(printable("\xf4\x90\x80\x80"), "\\xf4\\x90\\x80\\x80");
}

TEST(function_names_lose_their_decoration)
{
    static const char *const cases[][2] = {
        {"main", "main"},
        {"void ns::k<float, (int)3>(float*, int)", "ns::k"},
        {"(anonymous namespace)::step(int)", "step"},
        {"std::vector<int> Pool<a<b> >::take(int) const", "Pool::take"},
        {"Matrix::operator<(Matrix const&)", "Matrix::operator"},
        {"run(int) [clone .cold]", "run"},
        {"<module>", "<module>"},
        {"", ""}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_new_string(short_function_name(cases[i][0]), cases[i][1]);
}

static const frame_names stack[] = {
    {NULL, NULL, "/usr/lib/libcuda.so.1", NULL},
    {"cudaLaunchKernel", NULL, "/app/app", NULL},
    {"thrust::detail::launch()", "/opt/cuda/include/thrust/detail/launch.h", "/app/app", NULL},
    {"thrust::sort<int*>(int*, int*)", "/opt/cuda/include/thrust/sort.h", "/app/app", NULL},
    {"util::order()", "/app/util/order.cu", "/app/app", NULL},
    {"main", "/app/main.cu", "/app/app", NULL},
    {"__libc_start_main", NULL, "/lib/libc.so.6", NULL}};

TEST(the_innermost_frame_of_the_users_is_blamed)
{
    code_border border = {0};
    assert_int_equal(blamed_frame(&border, stack, COUNT_OF(stack)), 4);
    assert_int_equal(entered_library(&border, stack, 4), 3);
    assert_int_equal(blamed_frame(&border, stack, 4), 2);
    assert_int_equal(blamed_frame(&border, stack, 2), 1);
    assert_new_string(library_of_frame(&stack[3]), "Thrust");
    assert_new_string(library_of_frame(&(frame_names){.file = "/v/site-packages/torch/a.py"}),
                      "torch");
}

TEST(the_caller_is_blamed_where_a_tail_call_hides_the_stub)
{
    const frame_names launch[] = {
        {"__device_stub__Z4blurPf(float*)", "/app/a.cu", "/app/app", NULL},
        {"step()", "/app/b.cu", "/app/app", NULL},
        {"main", "/app/b.cu", "/app/app", NULL}};
    assert_int_equal(blamed_frame(&(code_border){0}, launch, COUNT_OF(launch)), 1);
}

TEST(a_kernels_host_stub_is_not_blamed)
{
    const frame_names launch[] = {
        {"__device_stub__Z4blurPf(float*)", "/app/a.cu", "/app/app", NULL},
        {"blur(float*)", "/app/a.cu", "/app/app", NULL},
        {"main", "/app/a.cu", "/app/app", NULL}};
    assert_int_equal(blamed_frame(&(code_border){0}, launch, COUNT_OF(launch)), 2);
}

TEST(globs_move_the_border)
{
    static const struct {
        const char *mine, *library;
        size_t blamed;
    } cases[] = {{"", "util", 5}, {"", "none:util::*", 5},     {"", "til", 4}, {"sort.h", "", 3},
                 {"*", "", 2},    {"order.cu", "/app/*.cu", 4}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        setenv(SETTING_MINE, cases[i].mine, 1);
        setenv(SETTING_LIBRARY, cases[i].library, 1);
        code_border border = {0};
        border_from_environment(&border);
        assert_int_equal(blamed_frame(&border, stack, COUNT_OF(stack)), cases[i].blamed);
        border_free(&border);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_agrees_with_an_array),
        cmocka_unit_test(text_hashes_never_change),
        cmocka_unit_test(figures_have_two_or_three_digits),
        cmocka_unit_test(printable_spells_out_all_but_text),
        cmocka_unit_test(function_names_lose_their_decoration),
        cmocka_unit_test(the_innermost_frame_of_the_users_is_blamed),
        cmocka_unit_test(a_kernels_host_stub_is_not_blamed),
        cmocka_unit_test(the_caller_is_blamed_where_a_tail_call_hides_the_stub),
        cmocka_unit_test(globs_move_the_border)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
