analyzer_libanalyzer_a_SOURCES += \
	analyzer/formats/comparison_verdict.c \
	analyzer/formats/figure.c analyzer/formats/figure.h \
	analyzer/formats/html/chain.c \
	analyzer/formats/html/comparison.c \
	analyzer/formats/html/detail.c \
	analyzer/formats/html/embed.c analyzer/formats/html/embed.h \
	analyzer/formats/html/job.c analyzer/formats/html/job.h \
	analyzer/formats/html/job_rows.c analyzer/formats/html/job_steps.c \
	analyzer/formats/html/job_view.c \
	analyzer/formats/html/measured.c analyzer/formats/html/measured.h \
	analyzer/formats/html/page.c analyzer/formats/html/page.h \
	analyzer/formats/html/pauses.c \
	analyzer/formats/html/scene.c analyzer/formats/html/scene.h \
	analyzer/formats/html/spread.c \
	analyzer/formats/html/stack.c analyzer/formats/html/stack.h \
	analyzer/formats/html/trials.c \
	analyzer/formats/html/view.c \
	analyzer/formats/json.c analyzer/formats/json.h \
	analyzer/formats/json_values.c analyzer/formats/json_values.h \
	analyzer/formats/outlook.c analyzer/formats/outlook.h \
	analyzer/formats/perfetto.c analyzer/formats/perfetto.h \
	analyzer/formats/report.c analyzer/formats/report.h \
	analyzer/formats/sarif.c analyzer/formats/sarif.h \
	analyzer/formats/source_quote.c analyzer/formats/source_quote.h \
	analyzer/formats/text/comparison.c analyzer/formats/text/comparison.h \
	analyzer/formats/text/finding.c analyzer/formats/text/finding.h \
	analyzer/formats/text/job.c analyzer/formats/text/job.h \
	analyzer/formats/text/layout.c analyzer/formats/text/layout.h \
	analyzer/formats/text/parts.c analyzer/formats/text/parts.h \
	analyzer/formats/text/process.c analyzer/formats/text/process.h \
	analyzer/formats/text/report.c analyzer/formats/text/report.h \
	analyzer/formats/text/streams.c analyzer/formats/text/streams.h \
	analyzer/formats/text/trials.c analyzer/formats/text/trials.h \
	analyzer/formats/trials_json.c analyzer/formats/trials_json.h \
	analyzer/formats/trials_verdict.c analyzer/formats/trials_verdict.h \
	analyzer/formats/verdict.c analyzer/formats/verdict.h \
	analyzer/formats/wording.c analyzer/formats/wording.h

# The scripts share one scope, and run in this order.
html_scripts = \
	$(srcdir)/analyzer/formats/html/address.js \
	$(srcdir)/analyzer/formats/html/scene.js \
	$(srcdir)/analyzer/formats/html/words.js \
	$(srcdir)/analyzer/formats/html/stretch.js \
	$(srcdir)/analyzer/formats/html/marking.js \
	$(srcdir)/analyzer/formats/html/painter.js \
	$(srcdir)/analyzer/formats/html/lane.js \
	$(srcdir)/analyzer/formats/html/timeline.js \
	$(srcdir)/analyzer/formats/html/spread.js \
	$(srcdir)/analyzer/formats/html/report.js \
	$(srcdir)/analyzer/formats/html/overview.js \
	$(srcdir)/analyzer/formats/html/code.js \
	$(srcdir)/analyzer/formats/html/findings.js \
	$(srcdir)/analyzer/formats/html/chart.js \
	$(srcdir)/analyzer/formats/html/ranks.js \
	$(srcdir)/analyzer/formats/html/job.js \
	$(srcdir)/analyzer/formats/html/runs.js \
	$(srcdir)/analyzer/formats/html/sections.js \
	$(srcdir)/analyzer/formats/html/main.js
html_parts = $(srcdir)/analyzer/formats/html/page.html $(srcdir)/analyzer/formats/html/page.css \
	$(srcdir)/analyzer/formats/html/sections.css $(html_scripts)

EXTRA_DIST += $(html_parts) analyzer/formats/html/.eslintrc.json analyzer/formats/html/tsconfig.json docs/report.png
BUILT_SOURCES += html_page.inc
CLEANFILES += html_page.inc
$(analyzer_libanalyzer_a_OBJECTS): | html_page.inc
html_page.inc: $(html_parts)
	$(AM_V_GEN)cat $(html_scripts) | sed -e '\|^/\* style \*/$$|r $(srcdir)/analyzer/formats/html/page.css' \
		-e '\|^/\* style \*/$$|r $(srcdir)/analyzer/formats/html/sections.css' \
		-e '\|^/\* script \*/$$|r /dev/stdin' $(srcdir)/analyzer/formats/html/page.html | $(TEXT_TO_C) >$@
