AC_DEFUN([CUWHY_SQLITE], [
  PKG_CHECK_MODULES([SQLITE], [sqlite3 >= 3.26], [],
    [AC_MSG_ERROR([SQLite 3.26 or later is required (Debian: libsqlite3-dev)])])
])
