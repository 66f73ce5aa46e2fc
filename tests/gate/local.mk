gate_tests = \
	tests/gate/test_baseline.py tests/gate/test_check.py tests/gate/test_diff.py \
	tests/gate/test_explain.py tests/gate/test_lost_ranks.py

TESTS += $(gate_tests) tests/gate/test_baseline_fuzz
EXTRA_DIST += $(gate_tests) tests/gate/gate_support.py tests/gate/test_command.py

if HAVE_CUDA
TESTS += tests/gate/test_command.py
endif

check_PROGRAMS += tests/gate/test_baseline_fuzz
tests_gate_test_baseline_fuzz_SOURCES = tests/gate/test_baseline_fuzz.c \
	tests/gate/baseline_properties.c tests/gate/baseline_properties.h \
	analyzer/commands/gate/baseline.c
tests_gate_test_baseline_fuzz_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/analyzer
tests_gate_test_baseline_fuzz_LDADD = analyzer/libanalyzer.a src/common/libcommon.a -lm
