dnl Part of libc since glibc 2.34.
AC_DEFUN([CUWHY_LIBDL], [
  saved_LIBS=$LIBS
  LIBS=
  AC_SEARCH_LIBS([dlvsym], [dl], [], [AC_MSG_ERROR([cuwhy needs glibc's dlvsym])])
  AC_SUBST([DL_LIBS], [$LIBS])
  LIBS=$saved_LIBS
])
