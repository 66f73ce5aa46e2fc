#ifndef CUWHY_WRITER_SAY_H
#define CUWHY_WRITER_SAY_H

/* One printable line on stderr, in one write so that the application's output cannot split it. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
