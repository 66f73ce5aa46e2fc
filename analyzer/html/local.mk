analyzer_libanalyzer_a_SOURCES += \
	analyzer/html/detail.c \
	analyzer/html/html.h \
	analyzer/html/page.c \
	analyzer/html/scene.c analyzer/html/scene.h \
	analyzer/html/trace_events.c analyzer/html/trace_events.h \
	analyzer/html/view.c
bin_cuwhy_SOURCES += analyzer/html/command_export.c

# The scripts share one scope, and run in this order.
html_scripts = \
	$(srcdir)/analyzer/html/scene.js $(srcdir)/analyzer/html/words.js \
	$(srcdir)/analyzer/html/painter.js $(srcdir)/analyzer/html/timeline.js \
	$(srcdir)/analyzer/html/panels.js $(srcdir)/analyzer/html/main.js
html_parts = $(srcdir)/analyzer/html/page.html $(srcdir)/analyzer/html/page.css $(html_scripts)

EXTRA_DIST += $(html_parts) analyzer/html/.eslintrc.json analyzer/html/tsconfig.json docs/report.png
BUILT_SOURCES += html_page.inc
CLEANFILES += html_page.inc
$(analyzer_libanalyzer_a_OBJECTS): | html_page.inc
html_page.inc: $(html_parts)
	$(AM_V_GEN)cat $(html_scripts) | sed -e '\|^/\* style \*/$$|r $(srcdir)/analyzer/html/page.css' \
		-e '\|^/\* script \*/$$|r /dev/stdin' $(srcdir)/analyzer/html/page.html | $(TEXT_TO_C) >$@
