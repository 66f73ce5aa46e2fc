AC_DEFUN([CUWHY_JANSSON], [
  PKG_CHECK_MODULES([JANSSON], [jansson >= 2.13], [],
    [AC_MSG_ERROR([Jansson 2.13 or later is required (Debian: libjansson-dev)])])
])
