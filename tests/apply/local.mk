# The tests of the library that changes calls, and the simulated driver that they run on.

APPLY_TESTS = \
	tests/apply/test_actions.py tests/apply/test_guard.py tests/apply/test_guest.py \
	tests/apply/test_needed_waits.py
EXTRA_DIST += $(APPLY_TESTS) tests/apply/applying.py tests/apply/frees.py tests/apply/calls.def

if HAVE_CUDA
TESTS += $(APPLY_TESTS)
AM_TESTS_ENVIRONMENT += export CUWHY_TEST_CC='$(CC) $(CUDA_CPPFLAGS)';
check_PROGRAMS += \
	tests/apply/libcuda.so.1 tests/apply/linked tests/apply/loading tests/apply/next_tool.so \
	tests/apply/dlsym_tool.so

tests_apply_libcuda_so_1_SOURCES = \
	tests/apply/device.c tests/apply/device.h tests/apply/driver.c tests/apply/simulator.h
tests_apply_libcuda_so_1_CPPFLAGS = $(STANDIN_PREPROCESS)
tests_apply_libcuda_so_1_CFLAGS = $(STANDIN_COMPILE)
tests_apply_libcuda_so_1_LDFLAGS = $(STANDIN_LINK) -Wl,-soname,libcuda.so.1
tests_apply_libcuda_so_1_LDADD = $(DL_LIBS)

APPLY_SCENARIOS = \
	tests/apply/actions.c tests/apply/guards.c tests/apply/needs.c tests/apply/program.c \
	tests/apply/program.h tests/leak_check.c tests/leak_check.h
tests_apply_linked_SOURCES = $(APPLY_SCENARIOS)
tests_apply_linked_CPPFLAGS = $(STANDIN_PREPROCESS) -DLINKED
tests_apply_linked_CFLAGS = $(TRACED_COMPILE)
tests_apply_linked_LDFLAGS = -Wl,--build-id
tests_apply_linked_LDADD = tests/apply/libcuda.so.1

tests_apply_loading_SOURCES = $(APPLY_SCENARIOS)
tests_apply_loading_CPPFLAGS = $(STANDIN_PREPROCESS)
tests_apply_loading_CFLAGS = $(TRACED_COMPILE)
tests_apply_loading_LDFLAGS = -Wl,--build-id
tests_apply_loading_LDADD = $(DL_LIBS)

tests_apply_next_tool_so_SOURCES = tests/apply/other_tool.c
tests_apply_next_tool_so_CPPFLAGS = $(STANDIN_PREPROCESS)
tests_apply_next_tool_so_CFLAGS = $(TRACED_COMPILE)
tests_apply_next_tool_so_LDFLAGS = -shared -Wl,-Bsymbolic
tests_apply_next_tool_so_LDADD = $(DL_LIBS)

tests_apply_dlsym_tool_so_SOURCES = tests/apply/other_tool.c
tests_apply_dlsym_tool_so_CPPFLAGS = $(STANDIN_PREPROCESS) -DWRAPS_DLSYM
tests_apply_dlsym_tool_so_CFLAGS = $(TRACED_COMPILE)
tests_apply_dlsym_tool_so_LDFLAGS = -shared
tests_apply_dlsym_tool_so_LDADD = $(DL_LIBS)
endif
