AC_PREREQ([2.69])
AC_INIT([cuwhy], [0.2.0])
AC_CONFIG_SRCDIR([include/cuwhy/schema.sql])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
dnl Automake's default is cru, and ar warns that it ignores the u.
: "${ARFLAGS=cr}"
AC_SUBST([ARFLAGS])
AM_PROG_AR
AC_PROG_RANLIB
PKG_PROG_PKG_CONFIG
AM_PATH_PYTHON([3.8], [], [:])

CUWHY_WARNINGS
CUWHY_LIBDL
CUWHY_SQLITE
CUWHY_JANSSON
CUWHY_YAJL
CUWHY_ZLIB
CUWHY_CMOCKA
CUWHY_CUDA
AS_IF([test "$have_cuda" = yes], [
  CUWHY_LIBDW
  CUWHY_LIBUNWIND
  CUWHY_DEMANGLER
])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AS_IF([test "$have_cuda" = yes],
  [AC_MSG_NOTICE([building the tracer and the analyzer, with CUDA from $CUDA_HOME])],
  [AC_MSG_NOTICE([building the analyzer alone: $cuda_missing. It reads traces but cannot record them; --with-cuda=DIR names a toolkit.])])
