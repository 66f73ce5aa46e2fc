AC_DEFUN([CUWHY_DEMANGLER], [
  AC_CHECK_LIB([stdc++], [__cxa_demangle], [AC_SUBST([DEMANGLER_LIBS], [-lstdc++])],
    [AC_MSG_ERROR([the tracer needs libstdc++ to demangle names (Debian: g++)])])
])
