# One row for each rule. A call belongs to the first rule here that claims it.
rule_sources = \
	analyzer/rules/launch_blocking.c \
	analyzer/rules/blocking_copy.c \
	analyzer/rules/pageable_copy.c \
	analyzer/rules/default_stream.c \
	analyzer/rules/implicit_sync.c \
	analyzer/rules/alloc_churn.c \
	analyzer/rules/lazy_load.c \
	analyzer/rules/host_wait.c \
	analyzer/rules/host_callback.c \
	analyzer/rules/queue_aliasing.c \
	analyzer/rules/queue_full.c \
	analyzer/rules/slow_call.c \
	analyzer/rules/spin_wait.c \
	analyzer/rules/managed_faults.c \
	analyzer/rules/stream_priority.c \
	analyzer/rules/single_stream.c \
	analyzer/rules/launch_bound.c \
	analyzer/rules/host_bound.c \
	analyzer/rules/shared_gpu.c \
	analyzer/rules/device_full.c \
	analyzer/rules/copy_engine.c \
	analyzer/rules/device_launch.c \
	analyzer/rules/straggler.c \
	analyzer/rules/exposed_communication.c \
	analyzer/rules/unordered_access.c \
	analyzer/rules/host_access.c \
	analyzer/rules/unrecorded_event.c \
	analyzer/rules/capture_escape.c \
	analyzer/rules/stuck.c

analyzer_libanalyzer_a_SOURCES += $(rule_sources)
analyzer_libanalyzer_a_SOURCES += \
	analyzer/rules/capture.c analyzer/rules/capture.h \
	analyzer/rules/catalog.c analyzer/rules/catalog.h \
	analyzer/rules/collect.c \
	analyzer/rules/hangs.c analyzer/rules/hangs.h \
	analyzer/rules/fetches.c analyzer/rules/fetches.h \
	analyzer/rules/finding.c analyzer/rules/finding.h \
	analyzer/rules/frameworks.c analyzer/rules/frameworks.h \
	analyzer/rules/host/early.c analyzer/rules/host/early.h \
	analyzer/rules/host/other_causes.c analyzer/rules/host/other_causes.h \
	analyzer/rules/manual.c analyzer/rules/manual.h \
	analyzer/rules/pauses.c analyzer/rules/pauses.h \
	analyzer/rules/phrases.c analyzer/rules/phrases.h \
	analyzer/rules/pinning.c analyzer/rules/pinning.h \
	analyzer/rules/queued.h \
	analyzer/rules/races/fences.c analyzer/rules/races/fences.h \
	analyzer/rules/races/fold.c analyzer/rules/races/fold.h \
	analyzer/rules/races/judge.c analyzer/rules/races/judge.h \
	analyzer/rules/races/layout.c analyzer/rules/races/layout.h \
	analyzer/rules/races/uses.c analyzer/rules/races/uses.h \
	analyzer/rules/races/search.c analyzer/rules/races/search.h \
	analyzer/rules/remedies.c analyzer/rules/remedies.h \
	analyzer/rules/rule.h \
	analyzer/rules/sentences.c analyzer/rules/sentences.h \
	analyzer/rules/set_up.c analyzer/rules/set_up.h \
	analyzer/rules/significance.h \
	analyzer/rules/survey.c analyzer/rules/survey.h \
	analyzer/rules/timers.c analyzer/rules/timers.h \
	analyzer/rules/verdict.c \
	analyzer/rules/wording.c

BUILT_SOURCES += rule_list.inc rules.inc
CLEANFILES += rule_list.inc rules.inc
$(analyzer_libanalyzer_a_OBJECTS): | rule_list.inc rules.inc
rule_list.inc: $(srcdir)/analyzer/rules/local.mk Makefile
	$(AM_V_GEN)printf 'RULE(%s)\n' $(basename $(notdir $(rule_sources))) >$@
rules.inc: $(srcdir)/docs/rules.md
	$(AM_V_GEN)$(TEXT_TO_C) $(srcdir)/docs/rules.md >$@
