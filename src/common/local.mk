noinst_LIBRARIES += src/common/libcommon.a
src_common_libcommon_a_SOURCES = \
	src/common/border.c src/common/border.h \
	src/common/map.c src/common/map.h \
	src/common/memory.c src/common/memory.h \
	src/common/search.h \
	src/common/text.c src/common/text.h \
	src/common/vocabulary.c src/common/vocabulary.h

# Embeds a text file as a C string literal.
TEXT_TO_C = sed -e 's/[\\"?]/\\&/g' -e 's/.*/"&\\n"/'

BUILT_SOURCES += schema.inc
CLEANFILES += schema.inc
src/common/vocabulary.$(OBJEXT): schema.inc
schema.inc: $(srcdir)/include/cuwhy/schema.sql
	$(AM_V_GEN)$(TEXT_TO_C) $(srcdir)/include/cuwhy/schema.sql >$@
