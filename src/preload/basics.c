#include "preload/basics.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

uint64_t mix_text(uint64_t seed, const char *text)
{
    size_t left = strlen(text);
    uint64_t chunk;
    seed = mix(seed, left);
    for (; left >= sizeof chunk; left -= sizeof chunk, text += sizeof chunk) {
        memcpy(&chunk, text, sizeof chunk);
        seed = mix(seed, chunk);
    }
    chunk = 0;
    memcpy(&chunk, text, left);
    return mix(seed, chunk);
}

void pause_for(int64_t nanoseconds)
{
    struct timespec time = {nanoseconds / SECOND, nanoseconds % SECOND};
    syscall(SYS_nanosleep, &time, NULL);
}

bool wait_for_zero(const _Atomic int *count, int64_t longest_ns)
{
    if (!*count)
        return true;
    int64_t deadline = clock_ns(CLOCK_MONOTONIC) + longest_ns;
    while (*count) {
        if (clock_ns(CLOCK_MONOTONIC) >= deadline)
            return false;
        pause_for(MILLISECOND / 10);
    }
    return true;
}

/* A closed pipe on stderr must not kill the application. */
static void write_without_sigpipe(const char *line, size_t length)
{
    sigset_t pipe_signal, before;
    sigemptyset(&pipe_signal);
    sigaddset(&pipe_signal, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_signal, &before);
    if (write(STDERR_FILENO, line, length) < 0 && errno == EPIPE)
        sigtimedwait(&pipe_signal, NULL, &(struct timespec){0, 0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void warn(const char *format, ...)
{
    char line[1024] = "cuwhy: ";
    size_t length = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - length, format, arguments);
    va_end(arguments);

    for (; line[length]; length++)
        if ((unsigned char)line[length] < ' ' || line[length] == '\x7f')
            line[length] = '?';
    line[length++] = '\n';
    write_without_sigpipe(line, length);
}
