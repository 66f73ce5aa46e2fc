/* Runs the user's program so that neither it nor cuwhy's caller can tell that cuwhy is between
 * them. It shares cuwhy's process group, descriptors, signal mask and dispositions. */
#ifndef CUWHY_CLI_PROGRAM_H
#define CUWHY_CLI_PROGRAM_H

#include <stdbool.h>

typedef struct {
    bool started; /* if not, a line on stderr has said why */
    int status;   /* as a shell would give it */
    int signal;   /* that killed it, or 0 */
} program_end;

/* Gives up cuwhy's standard input and output. Signals stay held afterwards, so that the caller can
 * tidy up before release_signals. */
program_end run_program(char **argv);

/* While signals are held: sleeps, unless the user asks cuwhy to stop. */
bool sleep_is_interrupted(long milliseconds);
void release_signals(void);

/* Dies by the program's signal, or returns its status. */
int end_like(program_end end);

#endif
