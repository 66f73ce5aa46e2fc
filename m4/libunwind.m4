dnl The tracer loads it privately, at run time. Its headers are not asked for, because Debian's
dnl package of them conflicts with libc++-dev.
AC_DEFUN([CUWHY_LIBUNWIND], [
  AC_CHECK_LIB([:libunwind.so.8], [unw_backtrace], [:],
    [AC_MSG_WARN([libunwind was not found (Debian: libunwind8); tracing is slower without it])])
])
