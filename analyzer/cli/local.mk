bin_PROGRAMS += bin/cuwhy
bin_cuwhy_SOURCES = \
	analyzer/cli/colour.c analyzer/cli/colour.h \
	analyzer/cli/command.c analyzer/cli/command.h \
	analyzer/cli/command_doctor.c \
	analyzer/cli/command_report.c \
	analyzer/cli/command_run.c \
	analyzer/cli/complain.c analyzer/cli/complain.h \
	analyzer/cli/main.c \
	analyzer/cli/man_page.c analyzer/cli/man_page.h \
	analyzer/cli/manifest.c analyzer/cli/manifest.h \
	analyzer/cli/output_file.c analyzer/cli/output_file.h \
	analyzer/cli/program.c analyzer/cli/program.h \
	analyzer/cli/report_flags.c analyzer/cli/report_flags.h \
	analyzer/cli/trace_facts.c analyzer/cli/trace_facts.h \
	analyzer/cli/trace_folder.c analyzer/cli/trace_folder.h \
	analyzer/cli/tracer.c analyzer/cli/tracer.h \
	analyzer/cli/witness.c analyzer/cli/witness.h \
	analyzer/cli/doctor/capture.c analyzer/cli/doctor/capture.h \
	analyzer/cli/doctor/check_cuda.c \
	analyzer/cli/doctor/check_output.c \
	analyzer/cli/doctor/check_preloading.c \
	analyzer/cli/doctor/checkup.c analyzer/cli/doctor/checkup.h \
	analyzer/cli/doctor/probe.c analyzer/cli/doctor/probe.h \
	src/writer/output_name.c src/writer/output_name.h

if HAVE_CUDA
built_with_tracer = 1
else
built_with_tracer = 0
endif

# Relative, so that an installed tree works wherever it is moved.
libdir_from_bindir = `realpath -ms --relative-to='$(bindir)' '$(libdir)'`

bin_cuwhy_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/analyzer $(SQLITE_CFLAGS) \
	-DBUILT_WITH_TRACER=$(built_with_tracer) -DLIBDIR_FROM_BINDIR="\"$(libdir_from_bindir)\""
bin_cuwhy_LDADD = analyzer/libanalyzer.a src/common/libcommon.a \
	$(SQLITE_LIBS) $(JANSSON_LIBS) $(DL_LIBS) -lm

# Configuring again may change those definitions.
$(bin_cuwhy_OBJECTS): Makefile
