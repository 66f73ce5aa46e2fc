analyzer_script_tests = \
	tests/analyzer/test_advice.py tests/analyzer/test_host_advice.py tests/analyzer/test_noise.py \
	tests/analyzer/test_bad_input.py tests/analyzer/test_causes.py \
	tests/analyzer/test_fixtures.py tests/analyzer/test_host_access.py \
	tests/analyzer/test_ordering.py tests/analyzer/test_ordering_fixtures.py \
	tests/analyzer/test_hangs.py tests/analyzer/test_races.py tests/analyzer/test_rare_order.py \
	tests/analyzer/test_programs.py tests/analyzer/test_rules.py tests/analyzer/test_scope.py \
	tests/analyzer/test_steps.py tests/analyzer/test_summaries.py \
	tests/analyzer/test_summary.py tests/analyzer/test_jobs.py tests/analyzer/test_verdict.py \
	tests/analyzer/test_job_evidence.py \
	tests/analyzer/test_long.py tests/analyzer/test_many.py tests/analyzer/test_threads.py
TESTS += $(analyzer_script_tests)
EXTRA_DIST += $(analyzer_script_tests) tests/analyzer/reporting.py tests/analyzer/synthetic.py \
	tests/analyzer/applications.py tests/analyzer/distributed.py tests/fixtures

if HAVE_CMOCKA
analyzer_unit_tests = \
	tests/analyzer/test_common tests/analyzer/test_model tests/analyzer/test_replay
check_PROGRAMS += $(analyzer_unit_tests)
TESTS += $(analyzer_unit_tests)

ANALYZER_TEST_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/analyzer $(CMOCKA_CFLAGS)
ANALYZER_TEST_LIBS = analyzer/libanalyzer.a src/common/libcommon.a $(CMOCKA_LIBS) -lm

tests_analyzer_test_common_SOURCES = tests/analyzer/test_common.c tests/analyzer/unit.h
tests_analyzer_test_common_CPPFLAGS = $(ANALYZER_TEST_CPPFLAGS)
tests_analyzer_test_common_LDADD = $(ANALYZER_TEST_LIBS)

tests_analyzer_test_model_SOURCES = tests/analyzer/test_model.c
tests_analyzer_test_model_CPPFLAGS = $(ANALYZER_TEST_CPPFLAGS)
tests_analyzer_test_model_LDADD = $(ANALYZER_TEST_LIBS)

tests_analyzer_test_replay_SOURCES = tests/analyzer/test_replay.c \
	tests/analyzer/random_program.c tests/analyzer/random_program.h
tests_analyzer_test_replay_CPPFLAGS = $(ANALYZER_TEST_CPPFLAGS)
tests_analyzer_test_replay_LDADD = $(ANALYZER_TEST_LIBS)
endif

TESTS += tests/released/test_released.py
EXTRA_DIST += tests/released/test_released.py tests/released/1 tests/released/0.2.0
