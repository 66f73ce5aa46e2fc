/* A command is one file that defines a `command`, and one row of COMMANDS. Parsing and --help are
 * both derived from its tables. */
#ifndef CUWHY_COMMANDS_OPTIONS_COMMAND_H
#define CUWHY_COMMANDS_OPTIONS_COMMAND_H

#include <stdbool.h>
#include <stddef.h>

#define COMMANDS(X) \
    X(run) \
    X(try) \
    X(report) \
    X(summarize) \
    X(export) \
    X(check) \
    X(diff) \
    X(explain) \
    X(import) \
    X(doctor)

typedef struct option_row option_row;

/* A table of options ends with a row that has no name. */
struct option_row {
    const char *name;
    char letter;          /* or 0 */
    const char *argument; /* what --help calls it; NULL if the option takes none */
    const char *help;     /* NULL hides the option */
    bool (*take)(const option_row *row, const char *value); /* complains before it returns false */
    void *target;
    const char *variable; /* the environment variable of the same meaning, if any */
    const char *setting;  /* that variable's value, for an option that takes none */
};

/* Raise it when a command needs more. */
enum { MAX_OPTION_TABLES = 5 };

typedef struct {
    const char *name;
    const char *operands;
    const char *summary;
    const char *description;
    const char *examples;
    const option_row *options[MAX_OPTION_TABLES];
    bool runs_a_program; /* options end at the first operand, since the rest are the program's */
    int (*execute)(char **operands, size_t count); /* returns the exit status */
} command;

#define DECLARE_COMMAND(name) extern const command name##_command;
COMMANDS(DECLARE_COMMAND)

bool option_take_flag(const option_row *row, const char *value); /* the target is a bool */
bool option_take_text(const option_row *row, const char *value); /* the target is a const char * */

/* Sets the row's variable to the value, or to its setting if it takes none. */
bool option_take_variable(const option_row *row, const char *value);

/* argv[0] is the command's name. Returns the exit status. */
int command_parse_and_execute(const command *chosen, int argc, char **argv);

#endif
