analyzer_libanalyzer_a_SOURCES += \
	analyzer/trace/abridgement.c analyzer/trace/abridgement.h \
	analyzer/trace/beats.c analyzer/trace/beats.h \
	analyzer/trace/calls.c analyzer/trace/calls.h \
	analyzer/trace/file.c analyzer/trace/file.h \
	analyzer/trace/folder.c analyzer/trace/folder.h \
	analyzer/trace/glance.c analyzer/trace/glance.h \
	analyzer/trace/identity.c analyzer/trace/identity.h \
	analyzer/trace/import/api_names.c analyzer/trace/import/api_names.h \
	analyzer/trace/import/calls.c analyzer/trace/import/calls.h \
	analyzer/trace/import/collectives.c analyzer/trace/import/collectives.h \
	analyzer/trace/import/draft.c analyzer/trace/import/draft.h \
	analyzer/trace/import/export_table.c analyzer/trace/import/export_table.h \
	analyzer/trace/import/finish.c analyzer/trace/import/finish.h \
	analyzer/trace/import/import.c analyzer/trace/import/import.h \
	analyzer/trace/import/input.c analyzer/trace/import/input.h \
	analyzer/trace/import/json_stream.c analyzer/trace/import/json_stream.h \
	analyzer/trace/import/nsys.c analyzer/trace/import/nsys.h \
	analyzer/trace/import/nsys_collectives.c analyzer/trace/import/nsys_collectives.h \
	analyzer/trace/import/nsys_command.c analyzer/trace/import/nsys_command.h \
	analyzer/trace/import/pytorch.c analyzer/trace/import/pytorch.h \
	analyzer/trace/import/pytorch_collectives.c analyzer/trace/import/pytorch_collectives.h \
	analyzer/trace/import/recognise.c analyzer/trace/import/recognise.h \
	analyzer/trace/import/records.c analyzer/trace/import/records.h \
	analyzer/trace/laps.c analyzer/trace/laps.h \
	analyzer/trace/laps_from_calls.c \
	analyzer/trace/laps_from_ranges.c \
	analyzer/trace/limits.h \
	analyzer/trace/load.c analyzer/trace/load.h \
	analyzer/trace/load_parts.c \
	analyzer/trace/loader.h \
	analyzer/trace/long/abridge.c analyzer/trace/long/abridge.h \
	analyzer/trace/long/choice.c analyzer/trace/long/choice.h \
	analyzer/trace/long/cuts.c analyzer/trace/long/cuts.h \
	analyzer/trace/long/patterns.c analyzer/trace/long/patterns.h \
	analyzer/trace/long/skim.c analyzer/trace/long/skim.h \
	analyzer/trace/long/weights.c \
	analyzer/trace/long/zones.c analyzer/trace/long/zones.h \
	analyzer/trace/observations.c analyzer/trace/observations.h \
	analyzer/trace/overlay.c analyzer/trace/overlay.h \
	analyzer/trace/rows.c analyzer/trace/rows.h \
	analyzer/trace/scope.c analyzer/trace/scope.h \
	analyzer/trace/sites.c analyzer/trace/sites.h \
	analyzer/trace/sources.c analyzer/trace/sources.h \
	analyzer/trace/steps.c analyzer/trace/steps.h \
	analyzer/trace/topics.c analyzer/trace/topics.h \
	analyzer/trace/trace.c analyzer/trace/trace.h
