bin_PROGRAMS += bin/cuwhy
bin_cuwhy_SOURCES = \
	analyzer/commands/applying/apply.c analyzer/commands/applying/apply.h \
	analyzer/commands/applying/binaries.c analyzer/commands/applying/binaries.h \
	analyzer/commands/applying/fix_file.h \
	analyzer/commands/applying/fix_file_read.c \
	analyzer/commands/applying/fix_file_write.c \
	analyzer/commands/applying/plan_file.c analyzer/commands/applying/plan_file.h \
	analyzer/commands/applying/stamp.c analyzer/commands/applying/stamp.h \
	analyzer/commands/check.c \
	analyzer/commands/diff.c \
	analyzer/commands/doctor.c \
	analyzer/commands/doctor/check_cuda.c \
	analyzer/commands/doctor/check_output.c \
	analyzer/commands/doctor/check_preloading.c \
	analyzer/commands/doctor/checkup.c analyzer/commands/doctor/checkup.h \
	analyzer/commands/doctor/probe.c analyzer/commands/doctor/probe.h \
	analyzer/commands/doctor/subprocess.c analyzer/commands/doctor/subprocess.h \
	analyzer/commands/explain.c \
	analyzer/commands/export.c \
	analyzer/commands/gate/baseline.c analyzer/commands/gate/baseline.h \
	analyzer/commands/gate/baseline_file.c \
	analyzer/commands/gate/decide.c \
	analyzer/commands/gate/gate.h \
	analyzer/commands/gate/gather.c \
	analyzer/commands/gate/traced_command.c \
	analyzer/commands/gate/verdict.c \
	analyzer/commands/import.c \
	analyzer/commands/main.c \
	analyzer/commands/options/command.c analyzer/commands/options/command.h \
	analyzer/commands/options/man_page.c analyzer/commands/options/man_page.h \
	analyzer/commands/options/report_flags.c analyzer/commands/options/report_flags.h \
	analyzer/commands/options/shared_flags.c analyzer/commands/options/shared_flags.h \
	analyzer/commands/report.c \
	analyzer/commands/run.c \
	analyzer/commands/summarize.c \
	analyzer/commands/tracing/manifest.c analyzer/commands/tracing/manifest.h \
	analyzer/commands/tracing/program.c analyzer/commands/tracing/program.h \
	analyzer/commands/tracing/quiet_tracing.c analyzer/commands/tracing/quiet_tracing.h \
	analyzer/commands/tracing/trace_folder.c analyzer/commands/tracing/trace_folder.h \
	analyzer/commands/tracing/tracer.c analyzer/commands/tracing/tracer.h \
	analyzer/commands/tracing/witness.c analyzer/commands/tracing/witness.h \
	analyzer/commands/try.c \
	analyzer/commands/trying/candidates.c \
	analyzer/commands/trying/estimate.c analyzer/commands/trying/estimate.h \
	analyzer/commands/trying/experiment.h \
	analyzer/commands/trying/judge.c \
	analyzer/commands/trying/keep.c \
	analyzer/commands/trying/outcome.c analyzer/commands/trying/outcome.h \
	analyzer/commands/trying/printed.c analyzer/commands/trying/printed.h \
	analyzer/commands/trying/races.c \
	analyzer/commands/trying/runner.c analyzer/commands/trying/runner.h \
	analyzer/commands/trying/sameness.c analyzer/commands/trying/sameness.h \
	analyzer/commands/trying/schedule.c \
	analyzer/commands/trying/timings.c analyzer/commands/trying/timings.h \
	analyzer/commands/trying/touch.c analyzer/commands/trying/touch.h \
	analyzer/commands/trying/traced_run.c
bin_cuwhy_SOURCES += src/writer/output_name.c src/writer/output_name.h

if HAVE_CUDA
built_with_tracer = 1
# `try` and `run --apply` read binaries as the writer does.
binary_cppflags = $(LIBDW_CFLAGS)
binary_libs = src/writer/libwriter.a $(LIBDW_LIBS) $(DEMANGLER_LIBS)
else
built_with_tracer = 0
endif

# Relative, so that an installed tree works wherever it is moved.
libdir_from_bindir = `realpath -ms --relative-to='$(bindir)' '$(libdir)'`

bin_cuwhy_CPPFLAGS = $(analyzer_libanalyzer_a_CPPFLAGS) $(binary_cppflags) \
	-DBUILT_WITH_TRACER=$(built_with_tracer) -DLIBDIR_FROM_BINDIR="\"$(libdir_from_bindir)\""
bin_cuwhy_LDADD = analyzer/libanalyzer.a $(binary_libs) src/common/libcommon.a \
	$(SQLITE_LIBS) $(JANSSON_LIBS) $(YAJL_LIBS) $(ZLIB_LIBS) $(DL_LIBS) -lm

# Configuring again may change those definitions.
$(bin_cuwhy_OBJECTS): Makefile

bin_cuwhy_DEPENDENCIES = analyzer/libanalyzer.a src/common/libcommon.a $(filter %.a,$(binary_libs))
