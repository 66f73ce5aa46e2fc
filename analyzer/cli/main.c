#include "cli/command.h"
#include "cli/complain.h"
#include "cli/tracer.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define COMMAND_ADDRESS(name) &name##_command,
static const command *const commands[] = {COMMANDS(COMMAND_ADDRESS) NULL};

static void print_overview(FILE *to)
{
    fputs("Usage: cuwhy COMMAND [options] ...\n\n"
          "Tells you why the streams of a CUDA program did not overlap.\n\nCommands:\n",
          to);
    for (const command *const *each = commands; *each; each++)
        fprintf(to, "  %-10s%s\n", (*each)->name, (*each)->summary);
    fputs("\nOptions:\n"
          "  -h, --help     show this help; 'cuwhy COMMAND --help' shows a command's\n"
          "  -V, --version  show the version\n\n"
          "Examples:\n"
          "  cuwhy run ./app\n"
          "  cuwhy report cuwhy-app-4711.db --format json\n",
          to);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 1) {
        print_overview(stderr);
        return STATUS_BAD_INPUT;
    }
    if (!strcmp(argv[0], "help") && argc > 1 && strcmp(argv[1], "help") != 0)
        return dispatch(2, (char *[]){argv[1], "--help", NULL});
    if (!strcmp(argv[0], "help") || !strcmp(argv[0], "--help") || !strcmp(argv[0], "-h")) {
        print_overview(stdout);
        return STATUS_DONE;
    }
    if (!strcmp(argv[0], "--version") || !strcmp(argv[0], "-V")) {
        printf("%s%s\n", PACKAGE_STRING, BUILT_WITH_TRACER ? "" : " (analyzer only)");
        return STATUS_DONE;
    }
    for (const command *const *each = commands; *each; each++)
        if (!strcmp(argv[0], (*each)->name))
            return parse_and_execute(*each, argc, argv);
    complain("unknown %s %s; see 'cuwhy --help'", argv[0][0] == '-' ? "option" : "command",
             argv[0]);
    return STATUS_BAD_INPUT;
}

int main(int argc, char **argv)
{
    int status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) || ferror(stdout)) {
        complain("cannot write to standard output: %s", strerror(errno));
        return STATUS_BAD_INPUT;
    }
    return status;
}
