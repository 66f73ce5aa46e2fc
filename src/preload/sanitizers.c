/* The defaults that a sanitizer's shared runtime asks for. A program's own definitions win. */
#include "preload/basics.h"

EXPORTED const char *__asan_default_options(void);
EXPORTED const char *__lsan_default_options(void);
EXPORTED const char *__lsan_default_suppressions(void);

/* AddressSanitizer otherwise refuses to run behind a preloaded library. */
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

/* CUPTI leaks a few bytes in some runs, which would fail a program that has no leak. */
const char *__lsan_default_suppressions(void)
{
#ifdef __SANITIZE_ADDRESS__
    return ""; /* it would also hide the leaks of this library's own callbacks */
#else
    return "leak:libcupti.so\n";
#endif
}

const char *__lsan_default_options(void)
{
    return "print_suppressions=0";
}
