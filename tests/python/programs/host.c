/* host LIBPYTHON PYTHON ARGUMENT...: starts CUDA, and only then loads an interpreter, locally. */
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    void *buffer = NULL;
    if (argc < 2 || cudaMalloc(&buffer, 1 << 16))
        return 1;
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    int (*run)(int, char **) = library ? (int (*)(int, char **))dlsym(library, "Py_BytesMain") : 0;
    /* Extension modules need the interpreter's symbols, so cuwhy must have found it by then. */
    if (!run || cudaDeviceSynchronize() || !dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL)) {
        fprintf(stderr, "cannot run %s\n", argv[1]);
        return 1;
    }
    int status = run(argc - 2, argv + 2);
    return dlclose(library) || dlclose(library) || cudaMemsetAsync(buffer, 0, 9999, 0) || status;
}
