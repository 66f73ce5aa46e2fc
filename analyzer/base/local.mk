analyzer_libanalyzer_a_SOURCES += \
	analyzer/base/arena.c analyzer/base/arena.h \
	analyzer/base/colour.c analyzer/base/colour.h \
	analyzer/base/complain.c analyzer/base/complain.h \
	analyzer/base/endings.c analyzer/base/endings.h \
	analyzer/base/large_array.c analyzer/base/large_array.h \
	analyzer/base/output_file.c analyzer/base/output_file.h \
	analyzer/base/phrase.c analyzer/base/phrase.h \
	analyzer/base/progress.c analyzer/base/progress.h \
	analyzer/base/source_path.c analyzer/base/source_path.h \
	analyzer/base/string_list.h \
	analyzer/base/temporary.c analyzer/base/temporary.h \
	analyzer/base/terminal.c analyzer/base/terminal.h \
	analyzer/base/text_buffer.c analyzer/base/text_buffer.h \
	analyzer/base/thread_pool.c analyzer/base/thread_pool.h
