#include "program.h"

#include "leak_check.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

driver_calls cu;
CUstream a, b;
CUdeviceptr x, y, z;

void say(const char *line)
{
    dprintf(STDOUT_FILENO, "%s\n", line);
}

void expect(bool holds, const char *what)
{
    if (!holds) {
        dprintf(STDOUT_FILENO, "wrong %s\n", what);
        _exit(1);
    }
}

void check(CUresult result, int line)
{
    if (result != CUDA_SUCCESS) {
        dprintf(STDOUT_FILENO, "error %d at line %d\n", result, line);
        _exit(2);
    }
}

uint32_t number(void)
{
    const char *text = getenv("SCENARIO_NUMBER");
    return text ? (uint32_t)atoi(text) : 0;
}

void set_words(uint32_t *words, size_t count, uint32_t value)
{
    for (size_t i = 0; i < count; i++)
        words[i] = value;
}

uint32_t *pinned_words(void)
{
    void *words;
    OK(cu.cuMemHostAlloc(&words, BYTES, 0));
    return words;
}

uint32_t *pageable_words(size_t count)
{
    uint32_t *words = calloc(count, sizeof *words);
    expect(words, "allocation");
    return words;
}

CUdeviceptr managed_words(void)
{
    CUdeviceptr words;
    OK(cu.cuMemAllocManaged(&words, BYTES, CU_MEM_ATTACH_GLOBAL));
    return words;
}

void expect_words(const uint32_t *words, uint32_t value)
{
    for (size_t i = 0; i < WORDS; i++)
        expect(words[i] == value, "result");
}

void expect_on_device(CUdeviceptr words, uint32_t value)
{
    static uint32_t copy[WORDS];
    OK(cu.cuCtxSynchronize());
    OK(cu.cuMemcpyDtoH(copy, words, BYTES));
    expect_words(copy, value);
}

static uint32_t registers[WORDS];

static void run_fill(const gpu_bus *bus, const uint64_t *arguments)
{
    set_words(registers, WORDS, (uint32_t)arguments[1]);
    bus->write(arguments[0], registers, BYTES);
}

static void run_add(const gpu_bus *bus, const uint64_t *arguments)
{
    bus->read(registers, arguments[1], BYTES);
    for (size_t i = 0; i < WORDS; i++)
        registers[i] += (uint32_t)arguments[2];
    bus->write(arguments[0], registers, BYTES);
}

const simulated_kernel fill = {"fill", run_fill, 2, false}, add = {"add", run_add, 3, true};

#ifdef LINKED
#define CALL(symbol, name, version, parameters, result) \
    CUresult linked_##symbol parameters __asm__(#symbol);
#define TWINS(symbol, suffix, name, version, parameters, result) \
    CUresult linked_##symbol parameters __asm__(#symbol);
#include "calls.def"

static void reach_driver(const char *route)
{
    expect(!strcmp(route, "linked"), "route");
#define CALL(symbol, ...) cu.symbol = linked_##symbol;
#define TWINS(symbol, ...) cu.symbol = linked_##symbol;
#include "calls.def"
}
#else
static void *find(const char *route, const char *symbol, const char *name, int version)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *found = NULL;
    expect(driver, "driver");
    if (!strcmp(route, "dlsym"))
        return dlsym(driver, symbol);
    __typeof__(cu.cuGetProcAddress_v2) look_up = dlsym(driver, "cuGetProcAddress_v2");
    /* The runtime asks the look-up function for itself first. */
    OK(look_up("cuGetProcAddress", (void **)&look_up, 13000, 0, &(int){0}));
    OK(look_up(name, &found, version,
               strcmp(route, "per-thread") ? 0 : CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM,
               &(int){0}));
    return found;
}

static void reach_driver(const char *route)
{
#define CALL(symbol, name, version, ...) cu.symbol = find(route, #symbol, #name, version);
#define TWINS(symbol, suffix, name, version, ...) cu.symbol = find(route, #symbol, #name, version);
#include "calls.def"
}
#endif

static const scenario *find_scenario(const char *name)
{
    const scenario *tables[] = {action_scenarios, guard_scenarios, need_scenarios};
    for (size_t i = 0; i < sizeof tables / sizeof(void *); i++)
        for (const scenario *each = tables[i]; each->name; each++)
            if (!strcmp(each->name, name))
                return each;
    return NULL;
}

int main(int argc, char **argv)
{
    const scenario *chosen = argc == 3 ? find_scenario(argv[2]) : NULL;
    if (!chosen) {
        fprintf(stderr, "usage: %s ROUTE SCENARIO\n", argv[0]);
        return 2;
    }
    skip_leak_check_in_forked_children();
    reach_driver(argv[1]);
    CUcontext context;
    setenv("CUDA_MODULE_LOADING", "LAZY", 1);
    OK(cu.cuInit(0));
    OK(cu.cuDevicePrimaryCtxRetain(&context, 0));
    OK(cu.cuCtxSetCurrent(context));
    OK(cu.cuStreamCreate(&a, 0));
    OK(cu.cuStreamCreate(&b, 0));
    OK(cu.cuMemAlloc(&x, BYTES));
    OK(cu.cuMemAlloc(&y, BYTES));
    OK(cu.cuMemAlloc(&z, BYTES));
    chosen->run();
    say("done");
    return 0;
}
