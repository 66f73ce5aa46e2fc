#include "writer/output_name.h"

#include "cuwhy/settings.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

__attribute__((format(printf, 2, 3))) static void note(char **problem, const char *format, ...)
{
    if (*problem)
        return;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(problem, format, arguments) < 0)
        *problem = NULL;
    va_end(arguments);
}

/* `at` is the q of %q{VAR}, and `end` its closing brace. */
static void put_variable(FILE *out, const char *at, const char *end, int pid, char **problem)
{
    char *variable = strndup(at + 2, (size_t)(end - at - 2));
    const char *value = variable ? getenv(variable) : NULL;
    if (value && *value) {
        fputs(value, out);
    } else {
        note(problem, "the output name uses %%%.*s, which is not set; the process id stands in",
             (int)(end - at + 1), at);
        fprintf(out, "%d", pid);
    }
    free(variable);
}

static void put_expanded(FILE *out, const char *pattern, const char *program, int pid,
                         char **problem)
{
    for (const char *at = pattern; *at; at++) {
        const char *end = NULL;
        if (*at != '%') {
            fputc(*at, out);
        } else if (*++at == '%') {
            fputc('%', out);
        } else if (*at == 'p') {
            fprintf(out, "%d", pid);
        } else if (*at == 'n') {
            fputs(program, out);
        } else if (*at == 'h') {
            char host[HOST_NAME_MAX + 1] = "";
            fputs(gethostname(host, sizeof host - 1) ? "host" : host, out);
        } else if (*at == 'q' && at[1] == '{' && (end = strchr(at, '}'))) {
            put_variable(out, at, end, pid, problem);
            at = end;
        } else {
            note(problem,
                 "'%%%.1s' in the output name is none of %%p, %%h, %%n, %%q{VAR} and %%%%; "
                 "it is kept as it stands",
                 at);
            fputc(*--at, out);
        }
    }
}

char *expand_output_name(const char *pattern, const char *program, int pid, char **problem)
{
    *problem = NULL;
    const char *slash = program ? strrchr(program, '/') : NULL;
    program = slash ? slash + 1 : program;
    if (!program || !*program)
        program = "program";

    char *name = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&name, &length);
    if (!out)
        return NULL;
    put_expanded(out, pattern ? pattern : "", program, pid, problem);
    if (!fflush(out)) {
        struct stat status;
        bool needs_name = !length || name[length - 1] == '/';
        if (!needs_name && !stat(name, &status) && S_ISDIR(status.st_mode)) {
            fputc('/', out);
            needs_name = true;
        }
        if (needs_name)
            put_expanded(out, DEFAULT_OUTPUT, program, pid, problem);
    }
    if (fclose(out)) {
        free(name);
        return NULL;
    }
    return name;
}
