#include "base/complain.h"
#include "commands/options/command.h"
#include "commands/options/man_page.h"
#include "commands/tracing/tracer.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define COMMAND_ADDRESS(name) &name##_command,
static const command *const commands[] = {COMMANDS(COMMAND_ADDRESS) NULL};

static const char examples[] = "  cuwhy run ./app\n"
                               "  cuwhy report cuwhy-app-4711.db --format json\n";

static void print_overview(FILE *to)
{
    fputs("Usage: cuwhy COMMAND [options] ...\n\n"
          "Tells you why the streams of a CUDA program did not overlap.\n\nCommands:\n",
          to);
    for (const command *const *each = commands; *each; each++)
        fprintf(to, "  %-11s%s\n", (*each)->name, (*each)->summary);
    fputs("\nOptions:\n"
          "  -h, --help     show this help; 'cuwhy COMMAND --help' shows a command's\n"
          "  -V, --version  show the version\n\n"
          "Examples:\n",
          to);
    fputs(examples, to);
}

static const command *command_named(const char *name)
{
    for (const command *const *each = commands; *each; each++)
        if (!strcmp(name, (*each)->name))
            return *each;
    complain("unknown %s %s; see 'cuwhy --help'", name[0] == '-' ? "option" : "command", name);
    return NULL;
}

/* For the build, and so left out of --help. */
static int print_roff(const char *name)
{
    if (!name) {
        print_main_man_page(commands, examples);
        return STATUS_DONE;
    }
    const command *chosen = command_named(name);
    if (chosen)
        print_man_page(chosen);
    return chosen ? STATUS_DONE : STATUS_BAD_INPUT;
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
    if (!strcmp(argv[0], "--man"))
        return print_roff(argv[1]);
    const command *chosen = command_named(argv[0]);
    return chosen ? command_parse_and_execute(chosen, argc, argv) : STATUS_BAD_INPUT;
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
