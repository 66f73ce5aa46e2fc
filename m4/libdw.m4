AC_DEFUN([CUWHY_LIBDW], [
  PKG_CHECK_MODULES([LIBDW], [libdw libelf], [],
    [AC_MSG_ERROR([the tracer needs elfutils' libdw (Debian: libdw-dev)])])
])
