if HAVE_CUDA
WRITER_CPPFLAGS = $(AM_CPPFLAGS) $(SQLITE_CFLAGS) $(LIBDW_CFLAGS)
WRITER_LIBS = src/writer/libwriter.a src/common/libcommon.a \
	$(SQLITE_LIBS) $(LIBDW_LIBS) $(DEMANGLER_LIBS) $(DL_LIBS)

noinst_LIBRARIES += src/writer/libwriter.a
src_writer_libwriter_a_CPPFLAGS = $(WRITER_CPPFLAGS)
src_writer_libwriter_a_SOURCES = \
	src/writer/accesses.c src/writer/accesses.h \
	src/writer/allocations.c src/writer/allocations.h \
	src/writer/binary.c src/writer/binary.h \
	src/writer/call.c src/writer/call.h \
	src/writer/call_log.c src/writer/call_log.h \
	src/writer/contexts.c src/writer/contexts.h \
	src/writer/correlations.c src/writer/correlations.h \
	src/writer/database.c src/writer/database.h \
	src/writer/debug_info.c src/writer/debug_info.h \
	src/writer/demangle.c src/writer/demangle.h \
	src/writer/devices.c src/writer/devices.h \
	src/writer/events.c src/writer/events.h \
	src/writer/functions.c src/writer/functions.h \
	src/writer/host_functions.c src/writer/host_functions.h \
	src/writer/intervals.c src/writer/intervals.h \
	src/writer/mappings.c src/writer/mappings.h \
	src/writer/modules.c src/writer/modules.h \
	src/writer/nvml.c src/writer/nvml.h \
	src/writer/observations.c src/writer/observations.h \
	src/writer/operations.c src/writer/operations.h \
	src/writer/other_processes.c src/writer/other_processes.h \
	src/writer/output_name.c src/writer/output_name.h \
	src/writer/collectives.c src/writer/collectives.h \
	src/writer/nccl_groups.c src/writer/nccl_groups.h \
	src/writer/ranges.c src/writer/ranges.h \
	src/writer/record_check.c src/writer/record_check.h \
	src/writer/recorder.c src/writer/recorder.h \
	src/writer/resolver.c src/writer/resolver.h \
	src/writer/ring_reader.c src/writer/ring_reader.h \
	src/writer/runtime_names.c src/writer/runtime_names.h \
	src/writer/host_accesses.c src/writer/host_accesses.h \
	src/writer/samples.c src/writer/samples.h \
	src/writer/say.c src/writer/say.h \
	src/writer/stacks.c src/writer/stacks.h \
	src/writer/streams.c src/writer/streams.h \
	src/writer/tail_calls.c src/writer/tail_calls.h \
	src/writer/trace_file.c src/writer/trace_file.h \
	src/writer/warnings.c src/writer/warnings.h \
	src/writer/windows.c src/writer/windows.h \
	src/writer/clock.h src/writer/pointer_map.h

writerexecdir = $(libdir)/cuwhy
writerexec_PROGRAMS = lib/cuwhy/cuwhy-writer
lib_cuwhy_cuwhy_writer_SOURCES = src/writer/main.c
lib_cuwhy_cuwhy_writer_CPPFLAGS = $(WRITER_CPPFLAGS)
lib_cuwhy_cuwhy_writer_LDADD = $(WRITER_LIBS)
endif
