AC_DEFUN([CUWHY_ZLIB], [
  PKG_CHECK_MODULES([ZLIB], [zlib >= 1.2.7], [],
    [AC_MSG_ERROR([zlib 1.2.7 or later is required (Debian: zlib1g-dev)])])
])
