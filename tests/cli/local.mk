cli_tests = \
	tests/cli/test_install.py tests/cli/test_manners.py tests/cli/test_manual.py \
	tests/cli/test_progress.py tests/cli/test_doctor.py tests/cli/test_report.py \
	tests/cli/test_run.py tests/cli/test_usage.py

try_tests = tests/cli/test_try.py tests/cli/test_try_plans.py tests/cli/test_apply.py

TESTS += $(cli_tests)
EXTRA_DIST += $(try_tests) tests/cli/try_actor.py tests/cli/try_support.py
EXTRA_DIST += $(cli_tests) tests/cli/cli_support.py tests/cli/test_end_to_end.py

check_PROGRAMS += tests/cli/driver/libcuda.so.1
tests_cli_driver_libcuda_so_1_SOURCES = tests/cli/faulty_driver.c
tests_cli_driver_libcuda_so_1_CFLAGS = $(AM_CFLAGS) -fPIC
tests_cli_driver_libcuda_so_1_LDFLAGS = -shared

if HAVE_CUDA
TESTS += tests/cli/test_end_to_end.py $(try_tests)

check_PROGRAMS += tests/cli/scripted_clock.so
tests_cli_scripted_clock_so_SOURCES = tests/cli/scripted_clock.c
tests_cli_scripted_clock_so_CFLAGS = $(AM_CFLAGS) -fPIC
tests_cli_scripted_clock_so_LDFLAGS = -shared

installcheck-local:
	'$(DESTDIR)$(bindir)/cuwhy' run cat /proc/self/maps | grep -F /libcuwhy.so >/dev/null
	test -x '$(DESTDIR)$(libdir)/cuwhy/cuwhy-writer'
endif
