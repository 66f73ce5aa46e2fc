# The tracer's tests, and the stand-in CUDA libraries that they run on.

TRACER_TESTS = \
	tests/tracer/test_calls.py tests/tracer/test_cupti.py tests/tracer/test_endings.py \
	tests/tracer/test_guest.py tests/tracer/test_processes.py tests/tracer/test_warnings.py \
	tests/tracer/test_coverage.py tests/tracer/test_machines.py tests/tracer/test_ordering_calls.py \
	tests/tracer/test_clusters.py tests/tracer/test_nvtx.py tests/tracer/test_rest_of_cuda.py \
	tests/tracer/test_observations.py tests/tracer/test_rivals.py tests/tracer/test_samples.py \
	tests/tracer/test_host_access.py tests/tracer/test_kernel_code.py \
	tests/tracer/test_interposition.py tests/tracer/test_tail_calls.py tests/tracer/test_windows.py \
	tests/tracer/test_collectives.py
EXTRA_DIST += tests/tracer/programs/pointer_uses.cu tests/tracer/programs/print_uses.c
EXTRA_DIST += $(TRACER_TESTS) tests/tracer/tracing.py tests/standin/libcupti.map scripts/sanitize \
	tests/tracer/programs/host_access.py \
	tests/tracer/programs/tail_calls.cpp

if HAVE_CUDA
TESTS += $(TRACER_TESTS)

STANDIN_PREPROCESS = $(AM_CPPFLAGS) -I$(srcdir)/tests $(CUDA_CPPFLAGS)
STANDIN_COMPILE = $(AM_CFLAGS) -fPIC
# Like NVIDIA's libraries, the stand-ins have no debug information.
STANDIN_LINK = -shared -Wl,-Bsymbolic -Wl,--strip-debug
TRACED_COMPILE = $(AM_CFLAGS) -fPIC -g
STANDIN_DRIVER = tests/standin/libcuda.so.1
STANDIN_RUNTIME_12 = tests/standin/libcudart.so.12
STANDIN_RUNTIME_13 = tests/standin/libcudart.so.13

check_PROGRAMS += \
	tests/standin/libcuda.so.1 tests/standin/libcupti.so \
	tests/standin/libcudart.so.12 tests/standin/libcudart.so.13 \
	tests/tracer/runtime12 tests/tracer/runtime13 tests/tracer/static tests/tracer/driver \
	tests/tracer/probe tests/tracer/plugin.so tests/tracer/other_tool.so \
	tests/tracer/application tests/tracer/static_application tests/tracer/profiler.so \
	tests/tracer/sandbox
check_LIBRARIES = tests/standin/libcudart_static.a tests/tracer/libscenarios.a

tests_standin_libcuda_so_1_SOURCES = \
	tests/standin/driver.h tests/standin/driver_core.c tests/standin/driver_kernels.c \
	tests/standin/driver_memory.c tests/standin/driver_rare.c tests/standin/driver_streams.c \
	tests/standin/driver_look_up.c tests/standin/image.h tests/standin/standin.h
tests_standin_libcuda_so_1_CPPFLAGS = $(STANDIN_PREPROCESS)
tests_standin_libcuda_so_1_CFLAGS = $(STANDIN_COMPILE)
tests_standin_libcuda_so_1_LDFLAGS = $(STANDIN_LINK) -Wl,-soname,libcuda.so.1
tests_standin_libcuda_so_1_LDADD = $(DL_LIBS)

tests_standin_libcupti_so_SOURCES = \
	tests/standin/cupti_buffers.c tests/standin/cupti_buffers.h tests/standin/cupti_callbacks.c
tests_standin_libcupti_so_CPPFLAGS = $(STANDIN_PREPROCESS)
tests_standin_libcupti_so_CFLAGS = $(STANDIN_COMPILE)
tests_standin_libcupti_so_LDFLAGS = $(STANDIN_LINK) -Wl,-soname,libcupti.so \
	-Wl,--version-script=$(srcdir)/tests/standin/libcupti.map
EXTRA_tests_standin_libcupti_so_DEPENDENCIES = tests/standin/libcupti.map
tests_standin_libcupti_so_LDADD = $(STANDIN_DRIVER)

# CUPTI names a callback after its enumerator.
BUILT_SOURCES += standin_callbacks.inc
CLEANFILES += standin_callbacks.inc
tests/standin/libcupti_so-cupti_callbacks.$(OBJEXT): standin_callbacks.inc
standin_callbacks.inc: Makefile
	$(AM_V_GEN)echo '#include <cupti.h>' | $(CC) $(CUDA_CPPFLAGS) $(CPPFLAGS) -E - | sed -nE \
	's/^ *(CUPTI_(DRIVER|RUNTIME)_TRACE_CBID_(_*cu[A-Za-z0-9_]*|INVALID)) *=.*/{CUPTI_CB_DOMAIN_\2_API, \1, "\3"},/p' >$@

# The header has a type for each form of each call, named after the version that brought it.
BUILT_SOURCES += standin_forms.inc
CLEANFILES += standin_forms.inc
tests/standin/libcuda_so_1-driver_look_up.$(OBJEXT): standin_forms.inc
standin_forms.inc: Makefile
	$(AM_V_GEN)echo '#include <cudaTypedefs.h>' | \
	$(CC) $(CUDA_CPPFLAGS) $(CPPFLAGS) -D__CUDA_API_VERSION_INTERNAL -E - | \
	sed -nE 's/.*\*PFN_(cu[A-Za-z0-9]*)_v([0-9]+)\).*/{"\1", \2},/p' | sort -u -k1,1 -k2n >$@

# --default-symver gives every export the soname as its version, as cudart's have.
tests_standin_libcudart_so_12_SOURCES = tests/standin/runtime.c
tests_standin_libcudart_so_12_CPPFLAGS = $(STANDIN_PREPROCESS) -DRUNTIME_MAJOR=12
tests_standin_libcudart_so_12_CFLAGS = $(STANDIN_COMPILE)
tests_standin_libcudart_so_12_LDFLAGS = $(STANDIN_LINK) -Wl,-soname,libcudart.so.12,--default-symver
tests_standin_libcudart_so_12_LDADD = $(DL_LIBS)

tests_standin_libcudart_static_a_SOURCES = tests/standin/runtime.c
tests_standin_libcudart_static_a_CPPFLAGS = $(STANDIN_PREPROCESS)
tests_standin_libcudart_static_a_CFLAGS = $(STANDIN_COMPILE)
tests/standin/libcudart_static_a-runtime.$(OBJEXT): override CFLAGS += -g0

tests_standin_libcudart_so_13_SOURCES =
tests_standin_libcudart_so_13_LDFLAGS = $(STANDIN_LINK) -Wl,-soname,libcudart.so.13,--default-symver
tests_standin_libcudart_so_13_LDADD = $(tests_standin_libcudart_static_a_OBJECTS) $(DL_LIBS)
tests_standin_libcudart_so_13_DEPENDENCIES = tests/standin/libcudart_static.a

TRACED_COMMON = \
	tests/tracer/programs/program.c tests/tracer/programs/program.h tests/leak_check.c \
	tests/leak_check.h

tests_tracer_libscenarios_a_SOURCES = $(TRACED_COMMON) \
	tests/tracer/programs/calls.c tests/tracer/programs/endings.c tests/tracer/programs/guest.c \
	tests/tracer/programs/kernels.c tests/tracer/programs/kernels.h \
	tests/tracer/programs/per_thread.c tests/tracer/programs/runtime_main.c \
	tests/tracer/programs/scenarios.h
tests_tracer_libscenarios_a_CPPFLAGS = $(STANDIN_PREPROCESS)
tests_tracer_libscenarios_a_CFLAGS = $(TRACED_COMPILE)

tests_tracer_runtime12_SOURCES =
tests_tracer_runtime12_LDADD = tests/tracer/libscenarios.a $(STANDIN_RUNTIME_12) $(DL_LIBS)
tests_tracer_runtime13_SOURCES =
tests_tracer_runtime13_LDADD = tests/tracer/libscenarios.a $(STANDIN_RUNTIME_13) $(DL_LIBS)
tests_tracer_static_SOURCES =
tests_tracer_static_LDADD = tests/tracer/libscenarios.a tests/standin/libcudart_static.a $(DL_LIBS)

# Scenarios that need the driver's API too, and the newer runtime.
check_LIBRARIES += tests/tracer/libapplication.a
tests_tracer_libapplication_a_SOURCES = \
	tests/tracer/programs/application_main.c tests/tracer/programs/nvtx.c \
	tests/tracer/programs/observations.c tests/tracer/programs/pauses.c \
	tests/tracer/programs/look_ups.c tests/tracer/programs/ordering.c \
	tests/tracer/programs/rest_of_cuda.c tests/tracer/programs/windows.c
tests_tracer_libapplication_a_CPPFLAGS = $(STANDIN_PREPROCESS)
tests_tracer_libapplication_a_CFLAGS = $(TRACED_COMPILE)
APPLICATION_PARTS = tests/tracer/libapplication.a tests/tracer/libscenarios.a $(STANDIN_DRIVER)

tests_tracer_application_SOURCES =
tests_tracer_application_LDADD = $(APPLICATION_PARTS) $(STANDIN_RUNTIME_13) $(DL_LIBS)
tests_tracer_static_application_SOURCES =
tests_tracer_static_application_LDADD = $(APPLICATION_PARTS) tests/standin/libcudart_static.a $(DL_LIBS)

tests_tracer_profiler_so_SOURCES = tests/tracer/programs/profiler.c $(TRACED_COMMON)
tests_tracer_profiler_so_CPPFLAGS = $(STANDIN_PREPROCESS)
tests_tracer_profiler_so_CFLAGS = $(TRACED_COMPILE)
tests_tracer_profiler_so_LDFLAGS = -shared
tests_tracer_profiler_so_LDADD = tests/standin/libcupti.so $(DL_LIBS)

check_PROGRAMS += tests/standin/libnvidia-ml.so.1 tests/tracer/fake_time.so
tests_standin_libnvidia_ml_so_1_SOURCES = tests/standin/nvml.c
tests_standin_libnvidia_ml_so_1_CFLAGS = $(STANDIN_COMPILE)
tests_standin_libnvidia_ml_so_1_LDFLAGS = $(STANDIN_LINK)

tests_tracer_fake_time_so_SOURCES = tests/tracer/programs/fake_time.c
tests_tracer_fake_time_so_CFLAGS = $(TRACED_COMPILE)
tests_tracer_fake_time_so_LDFLAGS = -shared
tests_tracer_fake_time_so_LDADD = $(DL_LIBS)

check_PROGRAMS += tests/tracer/host_access
tests_tracer_host_access_SOURCES = tests/tracer/programs/host_access.c $(TRACED_COMMON)
tests_tracer_host_access_CPPFLAGS = $(STANDIN_PREPROCESS)
tests_tracer_host_access_CFLAGS = $(TRACED_COMPILE)
tests_tracer_host_access_LDADD = $(STANDIN_DRIVER) $(STANDIN_RUNTIME_13) $(DL_LIBS) -lrt

check_PROGRAMS += tests/tracer/collectives
tests_tracer_collectives_SOURCES = tests/tracer/programs/collectives.c tests/standin/nccl.c \
	tests/standin/nccl.h $(TRACED_COMMON)
tests_tracer_collectives_CPPFLAGS = $(STANDIN_PREPROCESS)
tests_tracer_collectives_CFLAGS = $(TRACED_COMPILE)
tests_tracer_collectives_LDADD = $(STANDIN_DRIVER) $(DL_LIBS)

tests_tracer_sandbox_SOURCES = tests/tracer/programs/sandbox.c

tests_tracer_driver_SOURCES = tests/tracer/programs/driver_main.c $(TRACED_COMMON)
tests_tracer_driver_CPPFLAGS = $(STANDIN_PREPROCESS)
tests_tracer_driver_CFLAGS = $(TRACED_COMPILE)
tests_tracer_driver_LDADD = $(STANDIN_DRIVER)

tests_tracer_probe_SOURCES = tests/tracer/programs/probe_main.c $(TRACED_COMMON)
tests_tracer_probe_CPPFLAGS = $(STANDIN_PREPROCESS)
tests_tracer_probe_CFLAGS = $(TRACED_COMPILE)
tests_tracer_probe_LDADD = $(DL_LIBS)

tests_tracer_plugin_so_SOURCES = tests/tracer/programs/plugin.c $(TRACED_COMMON)
tests_tracer_plugin_so_CPPFLAGS = $(STANDIN_PREPROCESS)
tests_tracer_plugin_so_CFLAGS = $(TRACED_COMPILE)
tests_tracer_plugin_so_LDFLAGS = -shared
tests_tracer_plugin_so_LDADD = $(STANDIN_RUNTIME_12)

tests_tracer_other_tool_so_SOURCES = tests/tracer/programs/other_tool.c $(TRACED_COMMON)
tests_tracer_other_tool_so_CPPFLAGS = $(STANDIN_PREPROCESS)
tests_tracer_other_tool_so_CFLAGS = $(TRACED_COMPILE)
tests_tracer_other_tool_so_LDFLAGS = -shared
endif

if HAVE_CMOCKA
check_PROGRAMS += tests/tracer/test_unwind_cache
TESTS += tests/tracer/test_unwind_cache
tests_tracer_test_unwind_cache_SOURCES = tests/tracer/test_unwind_cache.c \
	src/preload/basics.c src/preload/fork_guard.c src/preload/unwind_cache.c
tests_tracer_test_unwind_cache_CPPFLAGS = $(AM_CPPFLAGS) $(CMOCKA_CFLAGS)
tests_tracer_test_unwind_cache_LDADD = $(CMOCKA_LIBS)
endif
