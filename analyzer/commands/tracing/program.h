/* Runs the user's program so that neither it nor cuwhy's caller can tell that cuwhy is between
 * them. It shares cuwhy's process group, descriptors, signal mask and dispositions. */
#ifndef CUWHY_COMMANDS_TRACING_PROGRAM_H
#define CUWHY_COMMANDS_TRACING_PROGRAM_H

#include <stdbool.h>
#include <sys/types.h>

/* A shell adds it to the signal that killed a program. */
enum { STATUS_SIGNAL_BASE = 128 };

typedef struct {
    bool started; /* if not, a line on stderr has said why */
    int status;   /* as a shell would give it */
    int signal;   /* that killed it, or 0 */
} program_end;

/* Runs in the child, before the program replaces it. If it fails, errno says why. */
typedef bool (*child_set_up)(const void *shared);

/* The child dies with cuwhy. Returns 0 or an errno. */
int program_start(char **argv, child_set_up set_up, const void *shared, pid_t *child);
void complain_cannot_run(const char *name, int error);

/* Gives up cuwhy's standard input and output. Signals stay held afterwards, so that the caller can
 * tidy up before program_release_signals. */
program_end program_run(char **argv);

/* After program_run: SIGTERM is ignored from now on. A scheduler sends it to each process of a job
 * in turn, so it can reach cuwhy after it has ended the program. SIGKILL follows in any case. */
void program_outlast_termination(void);

/* While signals are held: sleeps, unless the user asks cuwhy to stop. */
bool program_sleep_is_interrupted(long milliseconds);
void program_release_signals(void);

/* Dies by the program's signal, or returns its status. */
int program_end_like(program_end end);

#endif
