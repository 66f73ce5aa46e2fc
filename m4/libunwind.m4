dnl Headers only: the tracer loads libunwind privately, at run time.
AC_DEFUN([CUWHY_LIBUNWIND], [
  PKG_CHECK_MODULES([LIBUNWIND], [libunwind], [],
    [AC_MSG_ERROR([the tracer needs libunwind (Debian: libunwind-dev)])])
])
