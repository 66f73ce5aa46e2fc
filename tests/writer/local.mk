if HAVE_CUDA
if HAVE_CMOCKA
WRITER_TESTS = \
	tests/writer/test_calls tests/writer/test_operations \
	tests/writer/test_process tests/writer/test_stacks
check_PROGRAMS += $(WRITER_TESTS)
TESTS += $(WRITER_TESTS)

WRITER_TEST_FEED = tests/writer/feed.c tests/writer/feed.h
WRITER_TEST_CPPFLAGS = $(WRITER_CPPFLAGS) $(CMOCKA_CFLAGS)
WRITER_TEST_LIBS = $(WRITER_LIBS) $(CMOCKA_LIBS)

tests_writer_test_calls_SOURCES = tests/writer/test_calls.c $(WRITER_TEST_FEED)
tests_writer_test_calls_CPPFLAGS = $(WRITER_TEST_CPPFLAGS)
tests_writer_test_calls_LDADD = $(WRITER_TEST_LIBS)

tests_writer_test_operations_SOURCES = tests/writer/test_operations.c $(WRITER_TEST_FEED)
tests_writer_test_operations_CPPFLAGS = $(WRITER_TEST_CPPFLAGS)
tests_writer_test_operations_LDADD = $(WRITER_TEST_LIBS)

tests_writer_test_process_SOURCES = tests/writer/test_process.c $(WRITER_TEST_FEED) \
	tests/writer/application.c tests/writer/application.h
tests_writer_test_process_CPPFLAGS = $(WRITER_TEST_CPPFLAGS)
tests_writer_test_process_LDADD = $(WRITER_TEST_LIBS)

# It reads its own debug information.
tests_writer_test_stacks_SOURCES = tests/writer/test_stacks.c $(WRITER_TEST_FEED)
tests_writer_test_stacks_CPPFLAGS = $(WRITER_TEST_CPPFLAGS)
tests_writer_test_stacks_CFLAGS = $(AM_CFLAGS) -g
tests_writer_test_stacks_LDADD = $(WRITER_TEST_LIBS)
endif
endif
