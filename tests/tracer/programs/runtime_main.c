#include "scenarios.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    run_scenario(call_scenarios, argc, argv);
    run_scenario(guest_scenarios, argc, argv);
    run_scenario(ending_scenarios, argc, argv);
    fputs("no such scenario\n", stderr);
    return 2;
}
