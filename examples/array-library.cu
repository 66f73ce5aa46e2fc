// A library puts its work on unrelated arrays into one private stream, and uploads synchronously.
// The program names no stream at all. The fix asks the library for a stream per array.
#include "example.cuh"
#include "miniarray.cuh"

constexpr int ARRAYS = 4, PASSES = 4;
constexpr size_t N = MIB / 16;

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    const unsigned *values = host_words(N, PAGEABLE);
    miniarray::Array arrays[ARRAYS];
    for (auto &array : arrays)
        CHECK(miniarray::create(&array, N, fixed));

    start_timer();
    for (auto &array : arrays)
        CHECK(miniarray::upload(array, values));
    for (auto &array : arrays)
        for (int pass = 0; pass < PASSES; pass++)
            CHECK(miniarray::refine(array)); // cause: single-stream
    stop_timer();

    for (auto &array : arrays)
        expect(*fetch(array.data + N - 1), N - 1 + PASSES);
    return print_time();
}
