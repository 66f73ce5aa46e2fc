#include "commands/tracing/program.h"

#include "base/complain.h"
#include "commands/tracing/witness.h"
#include "common/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* As a shell gives them. */
enum { STATUS_CANNOT_EXECUTE = 126, STATUS_NOT_FOUND = 127 };

static const int forwarded[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

static sigset_t held, original_mask;
static struct sigaction original_child_action;

static void hold_signals(void)
{
    sigemptyset(&held);
    for (size_t i = 0; i < COUNT_OF(forwarded); i++)
        sigaddset(&held, forwarded[i]);
    sigaddset(&held, SIGCHLD);
    sigprocmask(SIG_BLOCK, &held, &original_mask);
    /* While SIGCHLD is ignored, the kernel discards exit statuses. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &original_child_action);
}

void program_release_signals(void)
{
    sigprocmask(SIG_SETMASK, &original_mask, NULL);
}

static bool restore_signals(const void *unused)
{
    (void)unused;
    sigaction(SIGCHLD, &original_child_action, NULL);
    program_release_signals();
    return true;
}

static _Noreturn void become_program(char **argv, child_set_up set_up, const void *shared,
                                     pid_t parent, int error_pipe)
{
    /* SIGKILL cannot be forwarded. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        raise(SIGKILL);
    if (set_up(shared))
        execvp(argv[0], argv);
    int error = errno;
    _exit(write(error_pipe, &error, sizeof error) < 0 ? STATUS_CANNOT_EXECUTE : 0);
}

int program_start(char **argv, child_set_up set_up, const void *shared, pid_t *child)
{
    int error_pipe[2];
    if (pipe2(error_pipe, O_CLOEXEC))
        return errno;
    pid_t parent = getpid();
    *child = fork();
    if (*child == 0)
        become_program(argv, set_up, shared, parent, error_pipe[1]);
    int error = *child < 0 ? errno : 0;
    close(error_pipe[1]);
    if (!error && read(error_pipe[0], &error, sizeof error) > 0)
        waitpid(*child, NULL, 0);
    close(error_pipe[0]);
    return error;
}

void complain_cannot_run(const char *name, int error)
{
    bool searched = error == ENOENT && !strchr(name, '/');
    complain("cannot run %s: %s", name, searched ? "not found in PATH" : strerror(error));
}

/* A neighbour in a pipeline must see the end when the program closes its side. */
static void give_up_input_and_output(void)
{
    int nothing = open("/dev/null", O_RDWR);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    if (nothing > STDERR_FILENO)
        close(nothing);
}

static int forward_signals_until_end(pid_t child, const witness *bystander)
{
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t signal;
        int number = sigwaitinfo(&held, &signal);
        if (number < 0 || number == SIGCHLD)
            continue;
        bool has_it = witness_also_got(bystander, number) && getpgid(child) == getpgrp();
        if (!has_it && signal.si_pid != child)
            kill(child, number);
    }
    /* What is still pending was meant for the program. */
    while (sigtimedwait(&held, NULL, &(struct timespec){0}) > 0)
        continue;
    return status;
}

program_end program_run(char **argv)
{
    hold_signals();
    witness bystander = witness_start(argv);
    pid_t child = 0;
    int error = program_start(argv, restore_signals, NULL, &child);
    /* A closed stderr must not replace the program's status with death by SIGPIPE. */
    signal(SIGPIPE, SIG_IGN);
    program_end end = {.started = !error};
    if (error) {
        complain_cannot_run(argv[0], error);
        end.status = error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
    } else {
        give_up_input_and_output();
        int status = forward_signals_until_end(child, &bystander);
        end.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        end.status = end.signal ? STATUS_SIGNAL_BASE + end.signal : WEXITSTATUS(status);
    }
    witness_stop(&bystander);
    return end;
}

void program_outlast_termination(void)
{
    signal(SIGTERM, SIG_IGN);
    sigdelset(&held, SIGTERM);
}

bool program_sleep_is_interrupted(long milliseconds)
{
    struct timespec pause = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    int number = sigtimedwait(&held, NULL, &pause);
    return number == SIGINT || number == SIGTERM || number == SIGQUIT;
}

int program_end_like(program_end end)
{
    if (end.signal) {
        prctl(PR_SET_DUMPABLE, 0); /* cuwhy's core would overwrite the program's */
        sigset_t fatal;
        sigemptyset(&fatal);
        sigaddset(&fatal, end.signal);
        signal(end.signal, SIG_DFL);
        sigprocmask(SIG_UNBLOCK, &fatal, NULL);
        raise(end.signal);
    }
    return end.status;
}
