/* A libpython that claims IMPOSTOR_VERSION and IMPOSTOR_CODE_SIZE, and whose thread state is full
 * of wild pointers. */
#include <cuda_runtime_api.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

uint64_t PyCode_Type[8], PyUnicode_Type[8], PyBytes_Type[8];
static char thread_state[256];

const char *Py_GetVersion(void)
{
    const char *size = getenv("IMPOSTOR_CODE_SIZE");
    PyCode_Type[4] = size ? strtoul(size, NULL, 10) : 0;
    return getenv("IMPOSTOR_VERSION");
}

void *PyGILState_GetThisThreadState(void)
{
    return memset(thread_state, 0x10, sizeof thread_state);
}

void *PyInterpreterState_Main(void)
{
    return NULL;
}

void *PyInterpreterState_ThreadHead(void *interpreter)
{
    return interpreter;
}

int _Py_IsFinalizing(void)
{
    return 0;
}

int Py_BytesMain(int argc, char **argv)
{
    (void)argc, (void)argv;
    return cudaStreamSynchronize(0) != cudaSuccess;
}
