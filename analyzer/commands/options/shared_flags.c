#include "commands/options/shared_flags.h"

#include <string.h>

bool option_take_report_flag(const option_row *row, const char *value)
{
    const option_row *original = report_flags;
    while (strcmp(original->name, row->name) != 0)
        original++;
    return original->take(original, value);
}

const option_row border_flags[] = {
    {.name = "mine",
     .argument = "GLOB",
     .help = "treat matching code as yours, as in 'cuwhy report'",
     .take = option_take_report_flag},
    {.name = "library",
     .argument = "GLOB",
     .help = "treat matching code as a library, and blame its caller",
     .take = option_take_report_flag},
    {.name = "max-rows",
     .argument = "N",
     .help = "abridge a longer trace, as in 'cuwhy report'",
     .take = option_take_report_flag},
    {0},
};
