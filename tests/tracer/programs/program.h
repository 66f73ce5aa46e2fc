/* The programs that the tracer's tests run. Each takes a scenario's name and prints what it did,
 * one JSON object a line, for the tests to compare with the trace. */
#ifndef TESTS_PROGRAM_H
#define TESTS_PROGRAM_H

#include "standin/image.h"

#include <stdint.h>

/* Makes a CUDA call and prints its name, place, thread and result. A test finds it by its label. */
#define CALL(call) state_call("", #call, __FILE__, __LINE__, (int)(call))
#define NAMED(label, call) state_call(label, #call, __FILE__, __LINE__, (int)(call))
#define FACT(name, value) state_fact(name, (long long)(intptr_t)(value))

void state_call(const char *label, const char *text, const char *file, int line, int result);
void state_fact(const char *name, long long value);

/* Prints the fact `paused`, and waits for a byte or the end of stdin. */
void wait_for_test(void *unused);

typedef struct {
    const char *name;
    void (*run)(void);
} scenario;

/* The table ends with a null name. Returns if the scenario is not in it. */
void run_scenario(const scenario *scenarios, int argc, char **argv);
/* The word after the scenario's name, or "". */
extern const char *scenario_argument;

/* The second parameter of the kernel `blend`. */
typedef struct {
    int count;
    float *left;
    double weight;
    float *right;
} blend_inputs;

#define SCALE_SYMBOL "_Z5scalePfi"
#define BLEND_SYMBOL "_Z5blendPf6inputsPv"
extern const image_kernel program_image[];

#endif
