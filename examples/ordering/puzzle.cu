// Does `static` change pinning? No: the copy races with stream 1's kernel, and where its source
// lives only changes who wins. docs/static-changes-my-result.md tells the story.
#include "../example.cuh"

constexpr int PART = 10, PARTS = 3;
constexpr size_t BYTES = PART * sizeof(int);

__global__ void fill(int *array, int index)
{
    array[index * PART + threadIdx.x] = index;
}

int main(int argc, char **argv)
{
    auto is = [&](const char *variant) { return argc == 2 && !strcmp(argv[1], variant); };
    if (!is("pinned") && !is("static") && !is("stack") && !is("extra-kernel") && !is("fixed")) {
        fprintf(stderr, "usage: %s pinned|static|stack|extra-kernel|fixed\n", argv[0]);
        return 2;
    }

    static int in_static[PART];
    int on_stack[PART];
    int *source = is("stack") ? on_stack : in_static;
    if (is("pinned"))
        CHECK(cudaMallocHost(&source, BYTES));
    for (int i = 0; i < PART; i++)
        source[i] = 7;

    cudaStream_t stream[PARTS];
    for (cudaStream_t &each : stream)
        CHECK(cudaStreamCreate(&each));
    cudaStream_t copier = stream[is("fixed") ? 1 : 2];
    int *array;
    CHECK(cudaMalloc(&array, PARTS * BYTES)); // buffer: 30 ints
    CHECK(cudaMemset(array, 0, PARTS * BYTES));
    CHECK(cudaDeviceSynchronize());

    fill<<<1, PART, 0, stream[0]>>>(array, 0);
    fill<<<1, PART, 0, stream[1]>>>(array, 1); // other: writes ints 10 to 19
    if (is("extra-kernel"))
        fill<<<1, PART, 0, stream[2]>>>(array, 2);
    CHECK(cudaMemcpyAsync(array + PART, source, BYTES, UP, copier)); // cause: unordered-access
    CHECK(cudaDeviceSynchronize());

    int ints[PARTS * PART];
    CHECK(cudaMemcpy(ints, array, sizeof ints, DOWN));
    for (int value : ints)
        printf("%d ", value);
    printf("\nthe %s came last\n", ints[PART] == 7 ? "copy" : "kernel");
    if (is("fixed"))
        expect(ints[PART], 7);
    return 0;
}
