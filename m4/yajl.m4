AC_DEFUN([CUWHY_YAJL], [
  PKG_CHECK_MODULES([YAJL], [yajl >= 2.0], [],
    [AC_CHECK_HEADER([yajl/yajl_parse.h], [AC_CHECK_LIB([yajl], [yajl_config], [YAJL_LIBS=-lyajl])])
     AS_IF([test -z "$YAJL_LIBS"],
       [AC_MSG_ERROR([YAJL 2 is required (Debian: libyajl-dev)])])])
  dnl yajl.pc names the folder of the headers, but they include each other as yajl/NAME.h.
  YAJL_CFLAGS=`echo "$YAJL_CFLAGS " | sed 's|/yajl  *| |; s|-I/usr/include ||'`
])
