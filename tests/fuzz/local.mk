# scripts/fuzz sets FUZZ_ENGINE. Without it the targets only replay the inputs that they are given.
fuzz_targets = tests/fuzz/baseline tests/fuzz/nsys tests/fuzz/pytorch tests/fuzz/summary \
	tests/fuzz/trace
check_PROGRAMS += $(fuzz_targets)
TESTS += tests/fuzz/test_seeds.py
EXTRA_DIST += scripts/fuzz tests/fuzz/job.py tests/fuzz/seeds.py tests/fuzz/test_seeds.py

EXTRA_LIBRARIES = tests/fuzz/libfuzz.a
CLEANFILES += tests/fuzz/libfuzz.a
tests_fuzz_libfuzz_a_SOURCES = tests/fuzz/analyse.c tests/fuzz/edits.c tests/fuzz/fuzz.h \
	tests/fuzz/replay.c tests/fuzz/scratch.c
tests_fuzz_libfuzz_a_CPPFLAGS = $(analyzer_libanalyzer_a_CPPFLAGS) \
	-DSOURCE_FOLDER='"$(abs_srcdir)"'
fuzz_libraries = tests/fuzz/libfuzz.a $(bin_cuwhy_LDADD) $(FUZZ_ENGINE)

tests_fuzz_baseline_SOURCES = tests/fuzz/baseline.c tests/gate/baseline_properties.c \
	analyzer/commands/gate/baseline.c
tests_fuzz_baseline_CPPFLAGS = $(analyzer_libanalyzer_a_CPPFLAGS)
tests_fuzz_baseline_LDADD = $(fuzz_libraries)
tests_fuzz_nsys_LDADD = $(fuzz_libraries)
tests_fuzz_pytorch_LDADD = $(fuzz_libraries)
tests_fuzz_summary_CPPFLAGS = $(tests_fuzz_libfuzz_a_CPPFLAGS) -DPYTHON='"$(PYTHON)"'
tests_fuzz_summary_LDADD = $(fuzz_libraries)
tests_fuzz_trace_LDADD = $(fuzz_libraries)
