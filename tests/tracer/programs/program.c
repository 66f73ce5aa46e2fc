#include "program.h"

#include "leak_check.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

const image_kernel program_image[] = {
    {SCALE_SYMBOL, 24, 0, 2, {{0, 8}, {8, 4}}},
    {BLEND_SYMBOL, 40, 512, 3, {{0, 8}, {8, sizeof(blend_inputs)}, {8 + sizeof(blend_inputs), 8}}},
    {0}};

const char *scenario_argument = "";

/* Unbuffered, so that the output survives a crash and is not repeated by a fork. */
void state_call(const char *label, const char *text, const char *file, int line, int result)
{
    dprintf(STDOUT_FILENO,
            "{\"label\": \"%s\", \"api\": \"%.*s\", \"file\": \"%s\", \"line\": %d, "
            "\"result\": %d, \"pid\": %d, \"tid\": %ld}\n",
            label, (int)strcspn(text, "("), text, basename(file), line, result, getpid(),
            syscall(SYS_gettid));
}

void state_fact(const char *name, long long value)
{
    dprintf(STDOUT_FILENO, "{\"fact\": \"%s\", \"value\": %lld}\n", name, value);
}

void wait_for_test(void *unused)
{
    (void)unused;
    char byte;
    FACT("paused", 1);
    if (read(STDIN_FILENO, &byte, 1) < 0)
        abort();
}

void run_scenario(const scenario *scenarios, int argc, char **argv)
{
    if (argc > 2)
        scenario_argument = argv[2];
    for (; argc > 1 && scenarios->name; scenarios++)
        if (!strcmp(scenarios->name, argv[1])) {
            skip_leak_check_in_forked_children();
            scenarios->run();
            exit(0);
        }
}
