#include "trace/import/nsys_command.h"

#include "base/progress.h"
#include "common/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Room for a few sentences. */
enum { QUOTED_BYTES = 400 };

/* On one line. */
static char *start_of_log(const char *log)
{
    char text[QUOTED_BYTES + 1] = "";
    FILE *file = fopen(log, "re");
    size_t length = 0;
    for (int c; file && length < QUOTED_BYTES && (c = fgetc(file)) != EOF;)
        if (c > ' ' || (length && text[length - 1] != ' '))
            text[length++] = (char)MAX(c, ' ');
    if (file)
        fclose(file);
    text[length - (length && text[length - 1] == ' ')] = '\0';
    return copy_string(length ? text : "it gave no reason");
}

/* Returns an errno. NCCL's payloads are exported only with --include-json. */
static int start_nsys(pid_t *child, const char *report, const char *export, const char *log)
{
    const char *argv[] = {"nsys",
                          "export",
                          "--type=sqlite",
                          "--include-json=true",
                          "--quiet=true",
                          "--output",
                          export,
                          report,
                          NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT, DEFFILEMODE);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, the status is lost */
    int error = posix_spawnp(child, argv[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

char *run_nsys_export(const char *report, const char *export, const char *log)
{
    show_step("waiting for nsys export");
    pid_t child = 0;
    int error = start_nsys(&child, report, export, log);
    if (error == ENOENT)
        return copy_string("only nsys reads this format, and it is not on the PATH; add it, or "
                           "give the output of 'nsys export --type sqlite --include-json=true'");
    if (error)
        return format_string("cannot run nsys: %s", strerror(error));
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (!status && !access(export, F_OK))
        return NULL;
    char *said = start_of_log(log);
    char *problem = format_string("nsys cannot export it (%s)", said);
    free(said);
    return problem;
}
