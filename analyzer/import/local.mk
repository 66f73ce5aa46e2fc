analyzer_libanalyzer_a_SOURCES += \
	analyzer/import/api_names.c \
	analyzer/import/api_names.h \
	analyzer/import/calls.c \
	analyzer/import/calls.h \
	analyzer/import/draft.c \
	analyzer/import/draft.h \
	analyzer/import/export_table.c \
	analyzer/import/export_table.h \
	analyzer/import/finish.c \
	analyzer/import/finish.h \
	analyzer/import/import.c \
	analyzer/import/import.h \
	analyzer/import/input.c \
	analyzer/import/input.h \
	analyzer/import/json_stream.c \
	analyzer/import/json_stream.h \
	analyzer/import/nsys.c \
	analyzer/import/nsys.h \
	analyzer/import/pytorch.c \
	analyzer/import/pytorch.h \
	analyzer/import/records.c \
	analyzer/import/records.h \
	analyzer/import/temporary.c \
	analyzer/import/temporary.h
analyzer_libanalyzer_a_CPPFLAGS += $(YAJL_CFLAGS) $(ZLIB_CFLAGS)
bin_cuwhy_SOURCES += analyzer/import/command_import.c
bin_cuwhy_LDADD += $(YAJL_LIBS) $(ZLIB_LIBS)
