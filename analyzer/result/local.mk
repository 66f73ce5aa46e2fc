analyzer_libanalyzer_a_SOURCES += \
	analyzer/result/analyse.c analyzer/result/analyse.h \
	analyzer/result/analyse_file.c analyzer/result/analyse_file.h \
	analyzer/result/comparison.c analyzer/result/comparison.h \
	analyzer/result/course/activities.c \
	analyzer/result/course/arcs.c analyzer/result/course/arcs.h \
	analyzer/result/course/builder.h \
	analyzer/result/course/describe.c \
	analyzer/result/course/entries.c \
	analyzer/result/course/exposure.c \
	analyzer/result/course/links.c \
	analyzer/result/course/spans.c \
	analyzer/result/coverage.c \
	analyzer/result/describe.h \
	analyzer/result/failures.c \
	analyzer/result/findings.c \
	analyzer/result/fixes/arguments.c \
	analyzer/result/fixes/derive.h \
	analyzer/result/fixes/fix.c analyzer/result/fixes/fix.h \
	analyzer/result/fixes/places.c \
	analyzer/result/fixes/race_orders.c \
	analyzer/result/fixes/remedy.c \
	analyzer/result/fixes/run_fixes.c analyzer/result/fixes/run_fixes.h \
	analyzer/result/job/absence.c \
	analyzer/result/job/clocks.c \
	analyzer/result/job/course.h \
	analyzer/result/job/exposed.c \
	analyzer/result/job/findings.c analyzer/result/job/findings.h \
	analyzer/result/job/gains.c \
	analyzer/result/job/gather.c analyzer/result/job/gather.h \
	analyzer/result/job/groups.c analyzer/result/job/groups.h \
	analyzer/result/job/job.h \
	analyzer/result/job/judge.c analyzer/result/job/judge.h \
	analyzer/result/job/lateness.c \
	analyzer/result/job/meetings.c \
	analyzer/result/job/mismatch.c \
	analyzer/result/job/numbering.c \
	analyzer/result/job/out_of_step.c \
	analyzer/result/job/parting.h \
	analyzer/result/job/replay.c analyzer/result/job/replay.h \
	analyzer/result/job/stragglers.c \
	analyzer/result/job/waiting.c analyzer/result/job/waiting.h \
	analyzer/result/live_process.h \
	analyzer/result/merge.c analyzer/result/merge.h \
	analyzer/result/picture.c \
	analyzer/result/process.c \
	analyzer/result/ranking.c analyzer/result/ranking.h \
	analyzer/result/ranks.c analyzer/result/ranks.h \
	analyzer/result/result.c analyzer/result/result.h \
	analyzer/result/screening.c analyzer/result/screening.h \
	analyzer/result/shared_gpu.c analyzer/result/shared_gpu.h \
	analyzer/result/shortlist.c analyzer/result/shortlist.h \
	analyzer/result/site.c analyzer/result/site.h \
	analyzer/result/steps.c \
	analyzer/result/streams.c \
	analyzer/result/summary/choices.c analyzer/result/summary/choices.h \
	analyzer/result/summary/consistency.c analyzer/result/summary/consistency.h \
	analyzer/result/summary/fields.c analyzer/result/summary/fields.h \
	analyzer/result/summary/fields.def \
	analyzer/result/summary/read.c \
	analyzer/result/summary/save.c analyzer/result/summary/save.h \
	analyzer/result/summary/summary.h \
	analyzer/result/summary/tables.c analyzer/result/summary/tables.h \
	analyzer/result/summary/write.c \
	analyzer/result/text.c analyzer/result/text.h \
	analyzer/result/top_kernels.c \
	analyzer/result/trials.c analyzer/result/trials.h \
	analyzer/result/worth.c
